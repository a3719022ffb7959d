// A small HIP library: attention weights before they are normalized, summed over all keys.
#include <hip/hip_runtime.h>

using f16x4 = __attribute__((ext_vector_type(4))) _Float16;
using f32x4 = __attribute__((ext_vector_type(4))) float;

constexpr int THREADS = 256, DEPTH = 4, TILES = 4;

// Each wave holds 16 queries. The vectors are stored in the order in which MFMA takes them.
extern "C" __global__ __launch_bounds__(THREADS) void score_sums(
    const f16x4 *__restrict__ queries, const f16x4 *__restrict__ keys, f32x4 *__restrict__ sums,
    int steps, float scale) {
  unsigned thread = blockIdx.x * THREADS + threadIdx.x, lane = threadIdx.x % 64;
  f16x4 query[DEPTH];
  for (int d = 0; d < DEPTH; d++) query[d] = queries[thread * DEPTH + d];
  f32x4 sum = {};
  for (int step = 0; step < steps; step++)
    for (int tile = 0; tile < TILES; tile++) {
      f32x4 score = {};
      for (int d = 0; d < DEPTH; d++) {
        f16x4 key = keys[((step * TILES + tile) * 64 + lane) * DEPTH + d];
        score = __builtin_amdgcn_mfma_f32_16x16x16f16(query[d], key, score, 0, 0, 0);
      }
      for (int i = 0; i < 4; i++) sum[i] += __builtin_exp2f(score[i] * scale);
    }
  sums[thread] = sum;
}

extern "C" void launch_score_sums(
    const f16x4 *queries, const f16x4 *keys, f32x4 *sums, int blocks, int steps, float scale) {
  score_sums<<<blocks, THREADS>>>(queries, keys, sums, steps, scale);
}
