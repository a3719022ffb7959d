// C = relu(A * B^T) in f16, one 64x64 tile per workgroup of four waves, through LDS and MFMA.
// It needs no HIP headers. gemm.ll is made from it by:
//   clang -x hip --offload-arch=gfx942 --offload-device-only -nogpulib -nogpuinc -O3 \
//         -fuse-cuid=none -S -emit-llvm gemm.hip -o gemm.ll
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))

typedef _Float16 half4 __attribute__((ext_vector_type(4)));
typedef _Float16 half8 __attribute__((ext_vector_type(8)));
typedef float float4 __attribute__((ext_vector_type(4)));

constexpr int TILE = 64, DEPTH = 64, ROW = DEPTH + 8;

__attribute__((device, always_inline)) static void sync_workgroup() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

extern "C" __global__ __attribute__((amdgpu_flat_work_group_size(256, 256))) void gemm(
    const _Float16 *__restrict a, const _Float16 *__restrict b, float *__restrict c, int n, int k) {
  __shared__ _Float16 tile_a[TILE][ROW], tile_b[TILE][ROW];
  unsigned thread = __builtin_amdgcn_workitem_id_x(), lane = thread % 64, wave = thread / 64;
  unsigned top = __builtin_amdgcn_workgroup_id_y() * TILE;
  unsigned left = __builtin_amdgcn_workgroup_id_x() * TILE;
  unsigned row = thread / 8, column = thread % 8 * 8;
  unsigned wave_top = wave / 2 * 32, wave_left = wave % 2 * 32;

  half8 next_a[2], next_b[2];
  for (int i = 0; i < 2; i++) {
    next_a[i] = *(const half8 *)&a[(top + row + 32 * i) * k + column];
    next_b[i] = *(const half8 *)&b[(left + row + 32 * i) * k + column];
  }
  float4 sum[2][2] = {};
  for (int step = DEPTH; step <= k; step += DEPTH) {
    sync_workgroup();
    for (int i = 0; i < 2; i++) {
      *(half8 *)&tile_a[row + 32 * i][column] = next_a[i];
      *(half8 *)&tile_b[row + 32 * i][column] = next_b[i];
    }
    sync_workgroup();
    unsigned ahead = step < k ? step : 0;
    for (int i = 0; i < 2; i++) {
      next_a[i] = *(const half8 *)&a[(top + row + 32 * i) * k + ahead + column];
      next_b[i] = *(const half8 *)&b[(left + row + 32 * i) * k + ahead + column];
    }
#pragma unroll
    for (int depth = 0; depth < DEPTH; depth += 16)
      for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++) {
          half4 x = *(half4 *)&tile_a[wave_top + 16 * i + lane % 16][depth + lane / 16 * 4];
          half4 y = *(half4 *)&tile_b[wave_left + 16 * j + lane % 16][depth + lane / 16 * 4];
          sum[i][j] = __builtin_amdgcn_mfma_f32_16x16x16f16(x, y, sum[i][j], 0, 0, 0);
        }
  }
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 2; j++)
      for (int e = 0; e < 4; e++) {
        unsigned y = top + wave_top + 16 * i + lane / 16 * 4 + e;
        c[y * n + left + wave_left + 16 * j + lane % 16] = __builtin_fmaxf(sum[i][j][e], 0);
      }
}
