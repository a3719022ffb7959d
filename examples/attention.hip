// softmax(Q K^T / sqrt(HEAD)) V in f16, with a running maximum and sum. A workgroup of four waves
// takes 128 queries of one head. V is stored transposed, and 128 divides the length.
// It needs no HIP headers. attention.ll is made from it by:
//   clang -x hip --offload-arch=gfx942 --offload-device-only -nogpulib -nogpuinc -O3 \
//         -fuse-cuid=none -S -emit-llvm attention.hip -o attention.ll
#include "kernel.h"

constexpr int HEAD = 128, KEYS = 64, PAD = 8;
constexpr float SCALE = 0.12751743f;  // log2(e) / sqrt(HEAD)

// Two lanes, 32 apart, share each query.
__device__ static float from_partner(float value, unsigned lane) {
  int bits = __builtin_amdgcn_ds_bpermute((lane ^ 32) * 4, __builtin_bit_cast(int, value));
  return __builtin_bit_cast(float, bits);
}

extern "C" __global__ THREADS(256) void attention(
    const _Float16 *__restrict q, const _Float16 *__restrict k, const _Float16 *__restrict v,
    float *__restrict out, int length) {
  __shared__ _Float16 keys[KEYS][HEAD + PAD], values[HEAD][KEYS + PAD];
  unsigned thread = __builtin_amdgcn_workitem_id_x(), lane = thread % 64, side = lane / 32 * 4;
  unsigned head = __builtin_amdgcn_workgroup_id_y() * length * HEAD;
  unsigned top = __builtin_amdgcn_workgroup_id_x() * 128 + thread / 64 * 32;
  unsigned own = head + (top + lane % 32) * HEAD;
  unsigned row = thread / 8, column = thread % 8 * 8;

  half4 query[HEAD / 8];
  for (int d = 0; d < HEAD / 8; d++) query[d] = *(const half4 *)&q[own + 8 * d + side];
  half8 next_keys[4], next_values[4];
  auto load = [&](unsigned first) {
    for (int i = 0; i < 4; i++) {
      unsigned key = first + row + i / 2 * 32;
      next_keys[i] = *(const half8 *)&k[head + key * HEAD + i % 2 * 64 + column];
      next_values[i] = *(const half8 *)&v[head + (row + 32 * i) * length + first + column];
    }
  };
  auto store = [&] {
    for (int i = 0; i < 4; i++) {
      *(half8 *)&keys[row + i / 2 * 32][i % 2 * 64 + column] = next_keys[i];
      *(half8 *)&values[row + 32 * i][column] = next_values[i];
    }
    sync_workgroup();
  };
  load(0);
  store();

  float highest = -__builtin_inff(), weight = 0;
  float16 mixed[HEAD / 32] = {};
  for (int end = KEYS; end <= length; end += KEYS) {
    load(end < length ? end : 0);

    float16 scores[KEYS / 32] = {};
    float higher = highest;
#pragma unroll
    for (int i = 0; i < KEYS / 32; i++) {
      for (int d = 0; d < HEAD / 8; d++)
        scores[i] = mfma(*(half4 *)&keys[32 * i + lane % 32][8 * d + side], query[d], scores[i]);
      for (int e = 0; e < 16; e++) higher = __builtin_fmaxf(higher, scores[i][e]);
    }
    higher = __builtin_fmaxf(higher, from_partner(higher, lane));
    float fade = __builtin_amdgcn_exp2f((highest - higher) * SCALE);
    highest = higher;
    weight *= fade;
    for (int j = 0; j < HEAD / 32; j++) mixed[j] *= fade;

#pragma unroll
    for (int i = 0; i < KEYS / 8; i++) {
      half4 shares;
      for (int e = 0; e < 4; e++) {
        float score = scores[i / 4][i % 4 * 4 + e];
        float share = __builtin_amdgcn_exp2f(score * SCALE - highest * SCALE);
        weight += share;
        shares[e] = share;
      }
      for (int j = 0; j < HEAD / 32; j++)
        mixed[j] = mfma(*(half4 *)&values[32 * j + lane % 32][8 * i + side], shares, mixed[j]);
    }
    sync_workgroup();
    store();
  }

  float scale = 1 / (weight + from_partner(weight, lane));
  for (int j = 0; j < HEAD / 32; j++)
    for (int e = 0; e < 16; e++) out[own + 32 * j + e / 4 * 8 + side + e % 4] = mixed[j][e] * scale;
}
