; A shader with dynamic VGPRs and a call reserves scratch memory, and its metadata says how much.
target triple = "amdgcn-amd-amdpal"

declare amdgpu_gfx void @callee()

define amdgpu_cs void @k() #0 {
  call amdgpu_gfx void @callee()
  ret void
}
attributes #0 = { "amdgpu-dynamic-vgpr-block-size"="16" "target-cpu"="gfx1201" }
