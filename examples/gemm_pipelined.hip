// C = A * B^T in f16, one 256x128 tile per workgroup of four waves. While one half of LDS feeds the
// MFMAs, the next slice is written to the other half, and the slice after that is loaded.
// It needs no HIP headers. gemm_pipelined.ll is made from it by:
//   clang -x hip --offload-arch=gfx942 --offload-device-only -nogpulib -nogpuinc -O3 \
//         -fuse-cuid=none -S -emit-llvm gemm_pipelined.hip -o gemm_pipelined.ll
#include "kernel.h"

constexpr int ROWS = 256, COLUMNS = 128, DEPTH = 32, PAD = 8;
constexpr int PARTS = (ROWS + COLUMNS) / 64;  // that each thread copies of a slice

// 64 divides k.
extern "C" __global__ THREADS(256) void gemm_pipelined(
    const _Float16 *__restrict a, const _Float16 *__restrict b, float *__restrict c, int n, int k) {
  __shared__ _Float16 slices[2][ROWS + COLUMNS][DEPTH + PAD];  // A's rows, and then B's
  unsigned thread = __builtin_amdgcn_workitem_id_x(), lane = thread % 64, wave = thread / 64;
  unsigned top = __builtin_amdgcn_workgroup_id_y() * ROWS;
  unsigned left = __builtin_amdgcn_workgroup_id_x() * COLUMNS;
  unsigned row = thread / 4, column = thread % 4 * 8, side = lane / 32 * 4;
  unsigned wave_top = wave / 2 * 128, wave_left = wave % 2 * 64;

  half8 next[PARTS];
  float16 sum[4][2] = {};
  auto load = [&](int first) {
    unsigned depth = (first < k ? first : 0) + column;
    for (int i = 0; i < PARTS; i++)
      next[i] = 64 * i < ROWS ? *(const half8 *)&a[(top + row + 64 * i) * k + depth]
                              : *(const half8 *)&b[(left + row + 64 * i - ROWS) * k + depth];
  };
  auto store = [&](int half) {
    for (int i = 0; i < PARTS; i++) *(half8 *)&slices[half][row + 64 * i][column] = next[i];
  };

  load(0);
  store(0);
  load(DEPTH);
  for (int first = 0; first < k; first += 2 * DEPTH)
#pragma unroll
    for (int half = 0; half < 2; half++) {
      sync_workgroup();
      store(1 - half);
      load(first + (half + 2) * DEPTH);
#pragma unroll
      for (int depth = 0; depth < DEPTH; depth += 8)
        for (int i = 0; i < 4; i++)
          for (int j = 0; j < 2; j++) {
            half4 x = *(half4 *)&slices[half][wave_top + 32 * i + lane % 32][depth + side];
            half4 y = *(half4 *)&slices[half][ROWS + wave_left + 32 * j + lane % 32][depth + side];
            sum[i][j] = mfma(y, x, sum[i][j]);
          }
    }

#pragma unroll
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 2; j++) {
      float *corner = &c[(top + wave_top + 32 * i + lane % 32) * n + left + wave_left + 32 * j];
      for (int e = 0; e < 16; e++) corner[e / 4 * 8 + side + e % 4] = sum[i][j][e];
    }
}
