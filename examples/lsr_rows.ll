; Sums six chosen rows of a matrix. LLVM's pruned search ends with more adds than it needs.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @rows(ptr addrspace(8) %matrix, ptr addrspace(1) %out, <6 x i32> %picks, i32 %pitch, i32 %n) #0 {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %column = and i32 %id, 7
  %bytes = shl i32 %column, 4
  %lane = add i32 %bytes, 256
  %group = lshr i32 %id, 3
  %pick0 = extractelement <6 x i32> %picks, i32 0
  %r0 = add i32 %group, %pick0
  %pick1 = extractelement <6 x i32> %picks, i32 1
  %r1 = add i32 %group, %pick1
  %pick2 = extractelement <6 x i32> %picks, i32 2
  %r2 = add i32 %group, %pick2
  %pick3 = extractelement <6 x i32> %picks, i32 3
  %r3 = add i32 %group, %pick3
  %pick4 = extractelement <6 x i32> %picks, i32 4
  %r4 = add i32 %group, %pick4
  %pick5 = extractelement <6 x i32> %picks, i32 5
  %r5 = add i32 %group, %pick5
  %row0 = mul i32 %r0, %pitch
  %row1 = mul i32 %r1, %pitch
  %row2 = mul i32 %r2, %pitch
  %row3 = mul i32 %r3, %pitch
  %row4 = mul i32 %r4, %pitch
  %row5 = mul i32 %r5, %pitch
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %along = phi i32 [ %lane, %entry ], [ %along.next, %loop ]
  %s0 = phi float [ 0.0, %entry ], [ %s6, %loop ]
  %o0 = add i32 %along, %row0
  %o1 = add i32 %along, %row1
  %o2 = add i32 %along, %row2
  %o3 = add i32 %along, %row3
  %o4 = add i32 %along, %row4
  %o5 = add i32 %along, %row5
  %x0 = call float @llvm.amdgcn.raw.ptr.buffer.load.f32(ptr addrspace(8) %matrix, i32 %o0, i32 0, i32 0)
  %x1 = call float @llvm.amdgcn.raw.ptr.buffer.load.f32(ptr addrspace(8) %matrix, i32 %o1, i32 0, i32 0)
  %x2 = call float @llvm.amdgcn.raw.ptr.buffer.load.f32(ptr addrspace(8) %matrix, i32 %o2, i32 0, i32 0)
  %x3 = call float @llvm.amdgcn.raw.ptr.buffer.load.f32(ptr addrspace(8) %matrix, i32 %o3, i32 0, i32 0)
  %x4 = call float @llvm.amdgcn.raw.ptr.buffer.load.f32(ptr addrspace(8) %matrix, i32 %o4, i32 0, i32 0)
  %x5 = call float @llvm.amdgcn.raw.ptr.buffer.load.f32(ptr addrspace(8) %matrix, i32 %o5, i32 0, i32 0)
  %s1 = fadd float %s0, %x0
  %s2 = fadd float %s1, %x1
  %s3 = fadd float %s2, %x2
  %s4 = fadd float %s3, %x3
  %s5 = fadd float %s4, %x4
  %s6 = fadd float %s5, %x5
  %along.next = add i32 %along, 128
  %i.next = add i32 %i, 1
  %done = icmp eq i32 %i.next, %n
  br i1 %done, label %exit, label %loop
exit:
  %slot = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %s6, ptr addrspace(1) %slot
  ret void
}

attributes #0 = { "target-cpu"="gfx942" }
