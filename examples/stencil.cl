// Each work-item filters one column of an image with five taps, four rows at a time.
// It calls no OpenCL library function, so it needs no ROCm device libraries.
__kernel __attribute__((reqd_work_group_size(64, 1, 1))) void stencil(
    __global const float *restrict image, __global const float *restrict taps,
    __global float *restrict out, uint width, uint height) {
  uint x = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
  for (uint top = 0; top + 4 <= height; top += 4) {
#pragma unroll
    for (uint y = 0; y < 4; y++) {
      __global const float *row = image + (top + y) * (width + 4) + x;
      float sum = 0;
#pragma unroll
      for (uint tap = 0; tap < 5; tap++) sum += taps[tap] * row[tap];
      out[(top + y) * width + x] = sum;
    }
  }
}
