; Loops that also run on the host. Each takes memory, a trip count, a start and a stride.
target triple = "amdgcn-amd-amdhsa"

; Two strides in memory, one of them negative.
define i32 @two_streams(ptr addrspace(1) %m, i32 %n, i32 %start, i32 %stride) {
  %none = icmp eq i32 %n, 0
  br i1 %none, label %exit, label %streams
streams:
  %i = phi i32 [ 0, %0 ], [ %i.next, %streams ]
  %j = phi i64 [ 0, %0 ], [ %j.next, %streams ]
  %k = phi i64 [ -64, %0 ], [ %k.next, %streams ]
  %from = getelementptr inbounds i32, ptr addrspace(1) %m, i64 %j
  %to = getelementptr inbounds i8, ptr addrspace(1) %m, i64 %k
  %x = load i32, ptr addrspace(1) %from
  %y = xor i32 %x, %i
  store i32 %y, ptr addrspace(1) %to
  %i.next = add nuw nsw i32 %i, 1
  %j.next = add nuw nsw i64 %j, 1
  %k.next = add nsw i64 %k, -12
  %done = icmp eq i32 %i.next, %n
  br i1 %done, label %exit, label %streams
exit:
  ret i32 0
}

; 32-bit values that wrap, used before and after the increment and after the loop.
define i32 @wrap_around(ptr addrspace(1) %m, i32 %n, i32 %start, i32 %stride) {
entry:
  %any = icmp sgt i32 %n, 0
  br i1 %any, label %wraps, label %exit
wraps:
  %i = phi i32 [ 0, %entry ], [ %i.next, %wraps ]
  %v = phi i32 [ %start, %entry ], [ %v.next, %wraps ]
  %hash = phi i32 [ 1, %entry ], [ %h3, %wraps ]
  %v.next = add i32 %v, %stride
  %triple = mul i32 %v, 3
  %shifted = add i32 %triple, 2147483000
  %wide = zext i32 %v.next to i64
  %top = lshr i64 %wide, 22
  %slot = getelementptr i32, ptr addrspace(1) %m, i64 %top
  store i32 %shifted, ptr addrspace(1) %slot
  %h1 = mul i32 %hash, 31
  %h2 = xor i32 %h1, %v
  %h3 = xor i32 %h2, %shifted
  %i.next = add nsw i32 %i, 1
  %more = icmp slt i32 %i.next, %n
  br i1 %more, label %wraps, label %after
after:
  %last = xor i32 %h3, %v.next
  br label %exit
exit:
  %result = phi i32 [ 0, %entry ], [ %last, %after ]
  ret i32 %result
}

; A constant trip count, so the exit test can move to the address's recurrence.
define i32 @fixed_count(ptr addrspace(1) %m, i32 %n, i32 %start, i32 %stride) {
entry:
  br label %counted
counted:
  %i = phi i64 [ 0, %entry ], [ %i.next, %counted ]
  %p = getelementptr inbounds [3 x i32], ptr addrspace(1) %m, i64 %i, i64 1
  %narrow = trunc i64 %i to i32
  %x = mul i32 %narrow, %stride
  %y = add i32 %x, %start
  store i32 %y, ptr addrspace(1) %p
  %i.next = add nuw nsw i64 %i, 1
  %more = icmp ne i64 %i.next, 25
  br i1 %more, label %counted, label %exit
exit:
  ret i32 %narrow
}

; The inner recurrences start from the outer one.
define i32 @nest(ptr addrspace(1) %m, i32 %n, i32 %start, i32 %stride) {
entry:
  %count = zext i32 %n to i64
  %none = icmp eq i32 %n, 0
  br i1 %none, label %exit, label %outer
outer:
  %row = phi i64 [ 0, %entry ], [ %row.next, %next_row ]
  %seed = phi i32 [ %start, %entry ], [ %seed.next, %next_row ]
  %base = mul nsw i64 %row, -50
  br label %inner
inner:
  %column = phi i64 [ 0, %outer ], [ %column.next, %inner ]
  %v = phi i32 [ %seed, %outer ], [ %v.next, %inner ]
  %index = add nsw i64 %base, %column
  %p = getelementptr inbounds i32, ptr addrspace(1) %m, i64 %index
  %q = getelementptr inbounds i32, ptr addrspace(1) %p, i64 3000
  %x = load i32, ptr addrspace(1) %q
  %y = xor i32 %x, %v
  store i32 %y, ptr addrspace(1) %p
  %v.next = add i32 %v, 7
  %column.next = add nuw nsw i64 %column, 1
  %row.done = icmp eq i64 %column.next, %count
  br i1 %row.done, label %next_row, label %inner
next_row:
  %row.next = add nuw nsw i64 %row, 1
  %seed.next = add i32 %seed, %stride
  %done = icmp eq i64 %row.next, 5
  br i1 %done, label %exit, label %outer
exit:
  ret i32 0
}

; Tested at the top, with a second exit, a switch, and a phi that takes induction values.
define i32 @branches(ptr addrspace(1) %m, i32 %n, i32 %start, i32 %stride) {
entry:
  br label %branchy
branchy:
  %i = phi i32 [ %n, %entry ], [ %i.next, %join ]
  %p = phi ptr addrspace(1) [ %m, %entry ], [ %p.next, %join ]
  %product = mul i32 %i, %stride
  %v = add i32 %product, %start
  %done = icmp eq i32 %i, 0
  br i1 %done, label %exit, label %body
body:
  %x = load i32, ptr addrspace(1) %p
  %low = and i32 %x, 31
  switch i32 %low, label %join [
    i32 0, label %exit
    i32 1, label %other
    i32 2, label %other
    i32 3, label %other
  ]
other:
  %twice = shl i32 %v, 1
  br label %join
join:
  %picked = phi i32 [ %v, %body ], [ %twice, %other ]
  store i32 %picked, ptr addrspace(1) %p
  %p.next = getelementptr inbounds i8, ptr addrspace(1) %p, i64 -20
  %i.next = add i32 %i, -1
  br label %branchy
exit:
  %result = phi i32 [ %v, %branchy ], [ %i, %body ]
  ret i32 %result
}

; A chain of increments, which LLVM takes out of its search.
define i32 @chain(ptr addrspace(1) %m, i32 %n, i32 %start, i32 %stride) {
entry:
  %count = zext i32 %n to i64
  %end = getelementptr inbounds [4 x i32], ptr addrspace(1) %m, i64 %count
  %none = icmp eq i32 %n, 0
  br i1 %none, label %exit, label %chained
chained:
  %p = phi ptr addrspace(1) [ %m, %entry ], [ %p.next, %chained ]
  %p1 = getelementptr inbounds i32, ptr addrspace(1) %p, i64 1
  %p2 = getelementptr inbounds i32, ptr addrspace(1) %p, i64 -600
  %p3 = getelementptr inbounds i32, ptr addrspace(1) %p, i64 2000
  %x0 = load i32, ptr addrspace(1) %p
  %x1 = load i32, ptr addrspace(1) %p1
  store i32 %x0, ptr addrspace(1) %p2
  store i32 %x1, ptr addrspace(1) %p3
  %p.next = getelementptr inbounds i32, ptr addrspace(1) %p, i64 4
  %done = icmp eq ptr addrspace(1) %p.next, %end
  br i1 %done, label %exit, label %chained
exit:
  ret i32 0
}

; One loop after another, with masks, remainders and extremes in their starts.
define i32 @siblings(ptr addrspace(1) %m, i32 %n, i32 %start, i32 %stride) {
entry:
  %masked = and i32 %start, 248
  %rest = urem i32 %stride, 11
  %least = call i32 @llvm.smin.i32(i32 %start, i32 %stride)
  %skew = zext i32 %masked to i64
  br label %first
first:
  %i = phi i64 [ %skew, %entry ], [ %i.next, %first ]
  %v = phi i32 [ %least, %entry ], [ %v.next, %first ]
  %p = getelementptr inbounds i32, ptr addrspace(1) %m, i64 %i
  store i32 %v, ptr addrspace(1) %p
  %v.next = add i32 %v, %rest
  %i.next = add nuw nsw i64 %i, 3
  %more = icmp ult i64 %i.next, 200
  br i1 %more, label %first, label %second
second:
  %j = phi i32 [ 0, %first ], [ %j.next, %second ]
  %sum = phi i32 [ 0, %first ], [ %sum.next, %second ]
  %w = sub i32 %least, %j
  %third = udiv i32 %w, 3
  %mixed = add i32 %third, %w
  %rotated = mul i32 %sum, 33
  %sum.next = xor i32 %rotated, %mixed
  %j.next = add i32 %j, 1
  %again = icmp ult i32 %j.next, %n
  br i1 %again, label %second, label %exit
exit:
  ret i32 %sum.next
}

; An 8-bit counter that wraps beside a wide one.
define i32 @narrow_counter(ptr addrspace(1) %m, i32 %n, i32 %start, i32 %stride) {
entry:
  %from = trunc i32 %start to i8
  br label %narrow
narrow:
  %i = phi i32 [ 0, %entry ], [ %i.next, %narrow ]
  %byte = phi i8 [ %from, %entry ], [ %byte.next, %narrow ]
  %index = sext i8 %byte to i64
  %p = getelementptr i32, ptr addrspace(1) %m, i64 %index
  %x = mul i32 %i, -5
  store i32 %x, ptr addrspace(1) %p
  %byte.next = add i8 %byte, 37
  %i.next = add i32 %i, 1
  %done = icmp eq i32 %i, %n
  br i1 %done, label %exit, label %narrow
exit:
  ret i32 %i.next
}

; The start holds a division that only a guard makes safe.
define i32 @guarded_division(ptr addrspace(1) %m, i32 %n, i32 %start, i32 %stride) {
entry:
  %none = icmp eq i32 %n, 0
  br i1 %none, label %exit, label %ready
ready:
  %dividend = sext i32 %start to i64
  %divisor = sext i32 %n to i64
  %share = udiv i64 %dividend, %divisor
  br label %divides
divides:
  %v = phi i64 [ %share, %ready ], [ %v.next, %divides ]
  %i = phi i64 [ 0, %ready ], [ %i.next, %divides ]
  %p = getelementptr inbounds i64, ptr addrspace(1) %m, i64 %i
  store i64 %v, ptr addrspace(1) %p
  %v.next = add i64 %v, 5
  %i.next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i.next, 9
  br i1 %done, label %exit, label %divides
exit:
  ret i32 0
}

; Addresses a constant apart, which LLVM merges when its search grows.
define i32 @unrolled_by_three(ptr addrspace(1) %m, i32 %n, i32 %start, i32 %stride) {
entry:
  %count = zext i32 %n to i64
  br label %unrolled
unrolled:
  %i = phi i64 [ 0, %entry ], [ %i.next, %unrolled ]
  %p0 = getelementptr inbounds [3 x i32], ptr addrspace(1) %m, i64 %i
  %p1 = getelementptr inbounds i32, ptr addrspace(1) %p0, i64 1
  %p2 = getelementptr inbounds i32, ptr addrspace(1) %p0, i64 -600
  %x0 = load i32, ptr addrspace(1) %p0
  %x1 = load i32, ptr addrspace(1) %p1
  %y = sub i32 %x0, %x1
  store i32 %y, ptr addrspace(1) %p2
  %i.next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %i.next, %count
  br i1 %more, label %unrolled, label %exit
exit:
  ret i32 0
}

; A pointer that is also the exit test.
define i32 @walk(ptr addrspace(1) %m, i32 %n, i32 %start, i32 %stride) {
entry:
  %count = zext i32 %n to i64
  %end = getelementptr inbounds i32, ptr addrspace(1) %m, i64 %count
  br label %walks
walks:
  %p = phi ptr addrspace(1) [ %m, %entry ], [ %p.next, %walks ]
  store i32 %start, ptr addrspace(1) %p
  %p.next = getelementptr inbounds i32, ptr addrspace(1) %p, i64 1
  %done = icmp eq ptr addrspace(1) %p, %end
  br i1 %done, label %exit, label %walks
exit:
  ret i32 0
}
