// What the example kernels need, so that they compile with clang alone, without HIP's headers.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device, always_inline))
#define __shared__ __attribute__((shared))
#define THREADS(count) __attribute__((amdgpu_flat_work_group_size(count, count)))

typedef _Float16 half4 __attribute__((ext_vector_type(4)));
typedef _Float16 half8 __attribute__((ext_vector_type(8)));
typedef float float16 __attribute__((ext_vector_type(16)));

__device__ static void sync_workgroup() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// Adds the product of a 32x8 and an 8x32 matrix to a 32x32 one.
__device__ static float16 mfma(half4 rows, half4 columns, float16 sum) {
  return __builtin_amdgcn_mfma_f32_32x32x8f16(rows, columns, sum, 0, 0, 0);
}
