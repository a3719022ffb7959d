; Only alias analysis tells that the read of @first need not wait for the copy into @second.
target triple = "amdgcn-amd-amdhsa"

@first = internal addrspace(3) global [64 x float] poison
@second = internal addrspace(3) global [64 x float] poison

define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %i) #0 {
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %in, ptr addrspace(3) @first, i32 4, i32 0, i32 0)
  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %in, ptr addrspace(3) @second, i32 4, i32 0, i32 0)
  %p = getelementptr float, ptr addrspace(3) @first, i32 %i
  %q = getelementptr float, ptr addrspace(3) @second, i32 %i
  %x = load float, ptr addrspace(3) %p
  call void @llvm.amdgcn.wave.barrier()
  %y = load float, ptr addrspace(3) %q
  %sum = fadd float %x, %y
  store float %sum, ptr addrspace(1) %out
  ret void
}
attributes #0 = { "target-cpu"="gfx942" }
