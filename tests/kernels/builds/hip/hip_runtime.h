// As much of HIP as ops.hip uses, so that the tests need no ROCm.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __launch_bounds__(most) __attribute__((amdgpu_flat_work_group_size(1, most)))

using size_t = __SIZE_TYPE__;
using float2 = __attribute__((ext_vector_type(2))) float;
struct Index { unsigned x, y; };

#define threadIdx (Index{__builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y()})
#define blockIdx (Index{__builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y()})
#define make_float2(x, y) (float2{float(x), float(y)})
#define rsqrtf __builtin_amdgcn_rsqf

__device__ inline float __shfl_xor(float value, int mask) {
  int address = 4 * ((threadIdx.x % 64) ^ mask), bits = __builtin_bit_cast(int, value);
  return __builtin_bit_cast(float, __builtin_amdgcn_ds_bpermute(address, bits));
}
