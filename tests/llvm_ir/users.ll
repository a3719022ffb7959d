; Functions whose code depends on their users, and on their users' other callees.
target triple = "amdgcn-amd-amdhsa"

%pair = type { i32, i32 }
$weak = comdat any

@0 = private addrspace(4) constant [2 x i32] [i32 1, i32 2]
@1 = private addrspace(4) constant [2 x i32] [i32 3, i32 4]
@left = internal addrspace(3) global [8 x i32] poison
@right = internal addrspace(3) global [16 x i32] poison
@own = internal addrspace(3) global [4 x i32] poison
@table = addrspace(1) global [1 x ptr]
    [ptr @pointed_to]
@llvm.used = appending global [1 x ptr] [ptr @"lone kernel"], section "llvm.metadata"

define internal void @clobber() #1 {
  call void asm sideeffect "; define @own", "~{v40},~{s40}"()
  ret void
}

define internal void @pointed_to() #1 {
  call void asm sideeffect "", "~{v41},~{v70}"()
  ret void
}

define internal void @tail_called() #1 {
  call void asm sideeffect "", "~{v42}"()
  ret void
}

define linkonce_odr %pair @weak(%pair %p) #0 comdat {
  ret %pair %p
}

define internal void @set_left(i32 %i) #1 {
  %p = getelementptr i32, ptr addrspace(3) @left, i32 %i
  store i32 1, ptr addrspace(3) %p
  ret void
}

define internal void @set_right(i32 %i) #1 {
  %p = getelementptr i32, ptr addrspace(3) @right, i32 %i
  store i32 2, ptr addrspace(3) %p
  ret void
}

define amdgpu_kernel void @calls() #0 {
  call void @clobber()
  call void @tail_called()
  call void @pointed_to()
  ret void
}

define amdgpu_kernel void @tail_calls() #0 {
  tail call void @tail_called()
  ret void
}

define amdgpu_kernel void @indirect(ptr %f) #0 {
  call void %f()
  ret void
}

define amdgpu_kernel void @uses_left(i32 %i) #0 {
  call void @set_left(i32 %i)
  ret void
}

define amdgpu_kernel void @uses_right(i32 %i) #0 {
  call void @set_right(i32 %i)
  ret void
}

define amdgpu_kernel void @uses_both(i32 %i) #0 {
  call void @set_left(i32 %i)
  call void @set_right(i32 %i)
  store i32 3, ptr addrspace(3) @own
  ret void
}

define amdgpu_kernel void @first_constant(ptr addrspace(1) %out) #0 {
  store ptr addrspace(4) @1, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @"lone kernel"(ptr addrspace(1) %out)
    #0 {
  store ptr addrspace(4) @0, ptr addrspace(1) %out ; not @calls
  store i32 4, ptr addrspace(3) @own
  ret void
}

attributes #0 = { "target-cpu"="gfx942" }
attributes #1 = { noinline norecurse "target-cpu"="gfx942" }
