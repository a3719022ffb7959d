// A small HIP library: the denominators of attention's softmax, with all keys held in LDS.
#include <hip/hip_runtime.h>

using f16x4 = __attribute__((ext_vector_type(4))) _Float16;
using f32x4 = __attribute__((ext_vector_type(4))) float;

constexpr int THREADS = 256, DEPTH = 4, TILES = 32, UNROLL = 4;

// Each wave holds 16 queries. The vectors are stored in the order in which MFMA takes them.
extern "C" __global__ __launch_bounds__(THREADS) void score_sums(
    const f16x4 *__restrict__ queries, const f16x4 *__restrict__ keys, f32x4 *__restrict__ sums,
    int blocks, float scale) {
  __shared__ f16x4 held[TILES * DEPTH * 64];
#pragma nounroll
  for (unsigned i = threadIdx.x; i < TILES * DEPTH * 64; i += THREADS) held[i] = keys[i];
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");

  for (int block = 0; block < blocks; block++) {
    unsigned row = (blockIdx.x * blocks + block) * THREADS + threadIdx.x;
    f16x4 query[DEPTH];
    for (int d = 0; d < DEPTH; d++) query[d] = queries[row * DEPTH + d];
    f32x4 sum = {};
#pragma unroll UNROLL
    for (int tile = 0; tile < TILES; tile++) {
      f32x4 score = {};
      for (int d = 0; d < DEPTH; d++) {
        f16x4 key = held[(tile * DEPTH + d) * 64 + threadIdx.x % 64];
        score = __builtin_amdgcn_mfma_f32_16x16x16f16(query[d], key, score, 0, 0, 0);
      }
      for (int i = 0; i < 4; i++) sum[i] += __builtin_exp2f(score[i] * scale);
    }
    sums[row] = sum;
  }
}

extern "C" void launch_score_sums(
    const f16x4 *queries, const f16x4 *keys, f32x4 *sums, int groups, int blocks, float scale) {
  score_sums<<<groups, THREADS>>>(queries, keys, sums, blocks, scale);
}
