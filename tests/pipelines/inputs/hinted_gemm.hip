// A double-buffered GEMM whose loop takes its hints from the file that HINTS names.
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(n) __attribute__((amdgpu_flat_work_group_size(1, n)))
using size_t = unsigned long;
#define __syncthreads() do { __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); __builtin_amdgcn_s_barrier(); __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); } while (0)
using h8 = __attribute__((ext_vector_type(8))) _Float16;
using f16v = __attribute__((ext_vector_type(16))) float;
#define SGB __builtin_amdgcn_sched_group_barrier

// C[M,N] = A[M,K] * B[N,K]^T, 128x128x32 tile, 4 waves, LDS double buffered
template <int BK>
__global__ __launch_bounds__(256) void gemm_nt(const _Float16* __restrict__ A, const _Float16* __restrict__ B,
                                               float* __restrict__ C, int M, int N, int K) {
  constexpr int LD = BK + 8;
  __shared__ _Float16 sA[2][128 * LD], sB[2][128 * LD];
  const int t = __builtin_amdgcn_workitem_id_x(), lane = t & 63, w = t >> 6;
  const int wm = (w >> 1) * 64, wn = (w & 1) * 64;
  const int r = t >> 2, c = (t & 3) * 8;
  const _Float16* a = A + (size_t)(__builtin_amdgcn_workgroup_id_y() * 128 + r) * K + c;
  const _Float16* b = B + (size_t)(__builtin_amdgcn_workgroup_id_x() * 128 + r) * K + c;
  f16v acc[2][2] = {};
  h8 ra[2], rb[2];
  auto gload = [&](int k) {
#pragma unroll
    for (int i = 0; i < 2; i++) { ra[i] = *(const h8*)(a + (size_t)i * 64 * K + k); rb[i] = *(const h8*)(b + (size_t)i * 64 * K + k); }
  };
  auto lstore = [&](int s) {
#pragma unroll
    for (int i = 0; i < 2; i++) { *(h8*)&sA[s][(r + i * 64) * LD + c] = ra[i]; *(h8*)&sB[s][(r + i * 64) * LD + c] = rb[i]; }
  };
  auto compute = [&](int s) {
#pragma unroll
    for (int kk = 0; kk < BK; kk += 16) {
      h8 fa[2], fb[2];
#pragma unroll
      for (int i = 0; i < 2; i++) {
        fa[i] = *(h8*)&sA[s][(wm + i * 32 + (lane & 31)) * LD + kk + (lane >> 5) * 8];
        fb[i] = *(h8*)&sB[s][(wn + i * 32 + (lane & 31)) * LD + kk + (lane >> 5) * 8];
      }
#pragma unroll
      for (int i = 0; i < 2; i++)
#pragma unroll
        for (int j = 0; j < 2; j++) {
          acc[i][j] = __builtin_amdgcn_mfma_f32_32x32x8f16(fa[i].lo, fb[j].lo, acc[i][j], 0, 0, 0);
          acc[i][j] = __builtin_amdgcn_mfma_f32_32x32x8f16(fa[i].hi, fb[j].hi, acc[i][j], 0, 0, 0);
        }
    }
  };
  gload(0); lstore(0); gload(BK);
  __syncthreads();
  int s = 0;
  for (int k = 2 * BK; k < K; k += BK) {
    compute(s);
    lstore(s ^ 1);
    gload(k);
#include HINTS
    __syncthreads();
    s ^= 1;
  }
  compute(s); lstore(s ^ 1); __syncthreads(); compute(s ^ 1);
#pragma unroll
  for (int i = 0; i < 2; i++)
#pragma unroll
    for (int j = 0; j < 2; j++)
#pragma unroll
      for (int e = 0; e < 16; e++)
        C[(size_t)(__builtin_amdgcn_workgroup_id_y() * 128 + wm + i * 32 + (e >> 2) * 8 + (lane >> 5) * 4 + (e & 3)) * N + __builtin_amdgcn_workgroup_id_x() * 128 + wn + j * 32 + (lane & 31)] = acc[i][j][e];
}

template __global__ void gemm_nt<32>(const _Float16*, const _Float16*, float*, int, int, int);
