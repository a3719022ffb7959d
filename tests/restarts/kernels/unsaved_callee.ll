; LLVM lets @callee overwrite v40 to v47 without saving them, and keeps @k's values elsewhere.
target triple = "amdgcn-amd-amdhsa"

define internal void @callee() #0 {
  %v = call <8 x i32> asm sideeffect "v_mov_b32 v40, 0\0Av_mov_b32 v41, 0\0Av_mov_b32 v42, 0", "={v[40:47]}"()
  ret void
}

define amdgpu_kernel void @k(ptr addrspace(1) %data) #0 {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr <4 x i32>, ptr addrspace(1) %data, i32 %t
  %x = load volatile <4 x i32>, ptr addrspace(1) %p
  call void @callee()
  store volatile <4 x i32> %x, ptr addrspace(1) %p
  ret void
}
attributes #0 = { noinline norecurse "target-cpu"="gfx942" }
