// Device globals, calls, function pointers and templates, with no HIP headers.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))

__constant__ float table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
__device__ int counter;
__device__ float gain = 2.5f;
__device__ float* where = &gain;
__device__ const char* message = "on; off # \"x\"";
static __device__ const short steps[6] = {3, 1, 4, 1, 5, 9};

__device__ __attribute__((noinline)) float twice(float x) { return x * gain + 1; }
static __device__ __attribute__((noinline)) float thrice(float x) { return x * 3 + table[2]; }
__device__ float (*choices[2])(float) = {twice, thrice};

template <int N> __global__ void scale(float* __restrict__ y, const float* __restrict__ x, int n) {
  int lane = __builtin_amdgcn_workitem_id_x();
  float sum = 0;
  for (int i = 0; i < n; i++) sum += x[i * 64 + lane] * table[i & 7] * N + steps[i % 6];
  y[lane] = sum;
}
template __global__ void scale<2>(float*, const float*, int);
template __global__ void scale<3>(float*, const float*, int);

extern "C" __global__ void calls(float* y, int which) {
  int lane = __builtin_amdgcn_workitem_id_x();
  y[lane] = twice(y[lane]) + thrice(y[lane + 64]) + message[lane & 3] + *where;
  __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED);
}

extern "C" __global__ void indirect(float* y, int which) { y[0] = choices[which & 1](y[0]); }
