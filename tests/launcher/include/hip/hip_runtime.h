// As much of HIP as the example library needs. The real header takes ten times as long to compile.
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define threadIdx dim3(__builtin_amdgcn_workitem_id_x())
#define blockIdx dim3(__builtin_amdgcn_workgroup_id_x())

struct dim3 {
  unsigned x, y = 1, z = 1;
  __attribute__((host, device)) dim3(unsigned x) : x(x) {}
};
extern "C" int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, void * = 0);
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
