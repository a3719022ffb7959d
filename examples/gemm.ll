; ModuleID = 'gemm.hip'
source_filename = "gemm.hip"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@_ZZ4gemmE6tile_a = internal unnamed_addr addrspace(3) global [64 x [72 x half]] undef, align 16
@_ZZ4gemmE6tile_b = internal unnamed_addr addrspace(3) global [64 x [72 x half]] undef, align 16
@__hip_cuid_ = addrspace(1) global i8 0
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @__hip_cuid_ to ptr)], section "llvm.metadata"

; Function Attrs: convergent mustprogress nofree norecurse nounwind
define protected amdgpu_kernel void @gemm(ptr addrspace(1) noalias noundef readonly captures(none) %0, ptr addrspace(1) noalias noundef readonly captures(none) %1, ptr addrspace(1) noalias noundef writeonly captures(none) %2, i32 noundef %3, i32 noundef %4) local_unnamed_addr #0 {
  %6 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %7 = tail call i32 @llvm.amdgcn.workgroup.id.y()
  %8 = shl i32 %7, 6
  %9 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %10 = shl i32 %9, 6
  %11 = lshr i32 %6, 3
  %12 = shl nuw nsw i32 %6, 3
  %13 = and i32 %12, 56
  %14 = add i32 %8, %11
  %15 = add i32 %10, %11
  %16 = mul i32 %14, %4
  %17 = mul i32 %15, %4
  %18 = add i32 %14, 32
  %19 = mul i32 %18, %4
  %20 = add i32 %15, 32
  %21 = mul i32 %20, %4
  %22 = lshr i32 %6, 2
  %23 = and i32 %22, 224
  %24 = lshr i32 %6, 1
  %25 = and i32 %24, 32
  %26 = icmp slt i32 %4, 64
  br i1 %26, label %27, label %30

27:                                               ; preds = %5
  %28 = and i32 %22, 12
  %29 = and i32 %6, 15
  br label %81

30:                                               ; preds = %5
  %31 = add i32 %17, %13
  %32 = zext i32 %31 to i64
  %33 = getelementptr inbounds nuw half, ptr addrspace(1) %1, i64 %32
  %34 = load <8 x half>, ptr addrspace(1) %33, align 16, !tbaa !9
  %35 = add i32 %21, %13
  %36 = zext i32 %35 to i64
  %37 = getelementptr inbounds nuw half, ptr addrspace(1) %1, i64 %36
  %38 = load <8 x half>, ptr addrspace(1) %37, align 16, !tbaa !9
  %39 = shufflevector <8 x half> %34, <8 x half> %38, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %40 = add i32 %16, %13
  %41 = zext i32 %40 to i64
  %42 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %41
  %43 = load <8 x half>, ptr addrspace(1) %42, align 16, !tbaa !9
  %44 = add i32 %19, %13
  %45 = zext i32 %44 to i64
  %46 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %45
  %47 = load <8 x half>, ptr addrspace(1) %46, align 16, !tbaa !9
  %48 = shufflevector <8 x half> %43, <8 x half> %47, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %49 = getelementptr inbounds nuw half, ptr addrspace(3) @_ZZ4gemmE6tile_a, i32 %13
  %50 = getelementptr inbounds nuw half, ptr addrspace(3) @_ZZ4gemmE6tile_b, i32 %13
  %51 = and i32 %6, 15
  %52 = getelementptr inbounds nuw [72 x half], ptr addrspace(3) @_ZZ4gemmE6tile_a, i32 %23
  %53 = getelementptr inbounds nuw [72 x half], ptr addrspace(3) %52, i32 %51
  %54 = and i32 %22, 12
  %55 = getelementptr inbounds nuw [72 x half], ptr addrspace(3) @_ZZ4gemmE6tile_b, i32 %25
  %56 = getelementptr inbounds nuw [72 x half], ptr addrspace(3) %55, i32 %51
  %57 = getelementptr inbounds nuw [72 x half], ptr addrspace(3) %49, i32 %11
  %58 = getelementptr inbounds nuw [72 x half], ptr addrspace(3) %50, i32 %11
  %59 = add nuw nsw i32 %11, 32
  %60 = getelementptr inbounds nuw [72 x half], ptr addrspace(3) %49, i32 %59
  %61 = getelementptr inbounds nuw [72 x half], ptr addrspace(3) %50, i32 %59
  %62 = getelementptr inbounds nuw half, ptr addrspace(3) %53, i32 %54
  %63 = getelementptr inbounds nuw half, ptr addrspace(3) %56, i32 %54
  %64 = getelementptr inbounds nuw i8, ptr addrspace(3) %63, i32 2304
  %65 = getelementptr inbounds nuw i8, ptr addrspace(3) %62, i32 2304
  %66 = or disjoint i32 %54, 16
  %67 = getelementptr inbounds nuw half, ptr addrspace(3) %53, i32 %66
  %68 = getelementptr inbounds nuw half, ptr addrspace(3) %56, i32 %66
  %69 = getelementptr inbounds nuw i8, ptr addrspace(3) %68, i32 2304
  %70 = getelementptr inbounds nuw i8, ptr addrspace(3) %67, i32 2304
  %71 = or disjoint i32 %54, 32
  %72 = getelementptr inbounds nuw half, ptr addrspace(3) %53, i32 %71
  %73 = getelementptr inbounds nuw half, ptr addrspace(3) %56, i32 %71
  %74 = getelementptr inbounds nuw i8, ptr addrspace(3) %73, i32 2304
  %75 = getelementptr inbounds nuw i8, ptr addrspace(3) %72, i32 2304
  %76 = or disjoint i32 %54, 48
  %77 = getelementptr inbounds nuw half, ptr addrspace(3) %53, i32 %76
  %78 = getelementptr inbounds nuw half, ptr addrspace(3) %56, i32 %76
  %79 = getelementptr inbounds nuw i8, ptr addrspace(3) %78, i32 2304
  %80 = getelementptr inbounds nuw i8, ptr addrspace(3) %77, i32 2304
  br label %188

81:                                               ; preds = %188, %27
  %82 = phi i32 [ %29, %27 ], [ %51, %188 ]
  %83 = phi i32 [ %28, %27 ], [ %54, %188 ]
  %84 = phi <4 x float> [ zeroinitializer, %27 ], [ %252, %188 ]
  %85 = phi <4 x float> [ zeroinitializer, %27 ], [ %251, %188 ]
  %86 = phi <4 x float> [ zeroinitializer, %27 ], [ %249, %188 ]
  %87 = phi <4 x float> [ zeroinitializer, %27 ], [ %247, %188 ]
  %88 = add i32 %23, %8
  %89 = or disjoint i32 %88, %83
  %90 = or disjoint i32 %82, %10
  %91 = or disjoint i32 %90, %25
  %92 = extractelement <4 x float> %87, i64 0
  %93 = tail call contract float @llvm.maxnum.f32(float %92, float 0.000000e+00)
  %94 = mul i32 %89, %3
  %95 = add i32 %91, %94
  %96 = zext i32 %95 to i64
  %97 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %96
  store float %93, ptr addrspace(1) %97, align 4, !tbaa !10
  %98 = or disjoint i32 %89, 1
  %99 = extractelement <4 x float> %87, i64 1
  %100 = tail call contract float @llvm.maxnum.f32(float %99, float 0.000000e+00)
  %101 = mul i32 %98, %3
  %102 = add i32 %91, %101
  %103 = zext i32 %102 to i64
  %104 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %103
  store float %100, ptr addrspace(1) %104, align 4, !tbaa !10
  %105 = or disjoint i32 %89, 2
  %106 = extractelement <4 x float> %87, i64 2
  %107 = tail call contract float @llvm.maxnum.f32(float %106, float 0.000000e+00)
  %108 = mul i32 %105, %3
  %109 = add i32 %91, %108
  %110 = zext i32 %109 to i64
  %111 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %110
  store float %107, ptr addrspace(1) %111, align 4, !tbaa !10
  %112 = or disjoint i32 %89, 3
  %113 = extractelement <4 x float> %87, i64 3
  %114 = tail call contract float @llvm.maxnum.f32(float %113, float 0.000000e+00)
  %115 = mul i32 %112, %3
  %116 = add i32 %91, %115
  %117 = zext i32 %116 to i64
  %118 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %117
  store float %114, ptr addrspace(1) %118, align 4, !tbaa !10
  %119 = or disjoint i32 %91, 16
  %120 = extractelement <4 x float> %86, i64 0
  %121 = tail call contract float @llvm.maxnum.f32(float %120, float 0.000000e+00)
  %122 = add i32 %119, %94
  %123 = zext i32 %122 to i64
  %124 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %123
  store float %121, ptr addrspace(1) %124, align 4, !tbaa !10
  %125 = extractelement <4 x float> %86, i64 1
  %126 = tail call contract float @llvm.maxnum.f32(float %125, float 0.000000e+00)
  %127 = add i32 %119, %101
  %128 = zext i32 %127 to i64
  %129 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %128
  store float %126, ptr addrspace(1) %129, align 4, !tbaa !10
  %130 = extractelement <4 x float> %86, i64 2
  %131 = tail call contract float @llvm.maxnum.f32(float %130, float 0.000000e+00)
  %132 = add i32 %119, %108
  %133 = zext i32 %132 to i64
  %134 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %133
  store float %131, ptr addrspace(1) %134, align 4, !tbaa !10
  %135 = extractelement <4 x float> %86, i64 3
  %136 = tail call contract float @llvm.maxnum.f32(float %135, float 0.000000e+00)
  %137 = add i32 %119, %115
  %138 = zext i32 %137 to i64
  %139 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %138
  store float %136, ptr addrspace(1) %139, align 4, !tbaa !10
  %140 = or disjoint i32 %89, 16
  %141 = extractelement <4 x float> %85, i64 0
  %142 = tail call contract float @llvm.maxnum.f32(float %141, float 0.000000e+00)
  %143 = mul i32 %140, %3
  %144 = add i32 %91, %143
  %145 = zext i32 %144 to i64
  %146 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %145
  store float %142, ptr addrspace(1) %146, align 4, !tbaa !10
  %147 = or disjoint i32 %89, 17
  %148 = extractelement <4 x float> %85, i64 1
  %149 = tail call contract float @llvm.maxnum.f32(float %148, float 0.000000e+00)
  %150 = mul i32 %147, %3
  %151 = add i32 %91, %150
  %152 = zext i32 %151 to i64
  %153 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %152
  store float %149, ptr addrspace(1) %153, align 4, !tbaa !10
  %154 = or disjoint i32 %89, 18
  %155 = extractelement <4 x float> %85, i64 2
  %156 = tail call contract float @llvm.maxnum.f32(float %155, float 0.000000e+00)
  %157 = mul i32 %154, %3
  %158 = add i32 %91, %157
  %159 = zext i32 %158 to i64
  %160 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %159
  store float %156, ptr addrspace(1) %160, align 4, !tbaa !10
  %161 = or disjoint i32 %89, 19
  %162 = extractelement <4 x float> %85, i64 3
  %163 = tail call contract float @llvm.maxnum.f32(float %162, float 0.000000e+00)
  %164 = mul i32 %161, %3
  %165 = add i32 %91, %164
  %166 = zext i32 %165 to i64
  %167 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %166
  store float %163, ptr addrspace(1) %167, align 4, !tbaa !10
  %168 = extractelement <4 x float> %84, i64 0
  %169 = tail call contract float @llvm.maxnum.f32(float %168, float 0.000000e+00)
  %170 = add i32 %119, %143
  %171 = zext i32 %170 to i64
  %172 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %171
  store float %169, ptr addrspace(1) %172, align 4, !tbaa !10
  %173 = extractelement <4 x float> %84, i64 1
  %174 = tail call contract float @llvm.maxnum.f32(float %173, float 0.000000e+00)
  %175 = add i32 %119, %150
  %176 = zext i32 %175 to i64
  %177 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %176
  store float %174, ptr addrspace(1) %177, align 4, !tbaa !10
  %178 = extractelement <4 x float> %84, i64 2
  %179 = tail call contract float @llvm.maxnum.f32(float %178, float 0.000000e+00)
  %180 = add i32 %119, %157
  %181 = zext i32 %180 to i64
  %182 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %181
  store float %179, ptr addrspace(1) %182, align 4, !tbaa !10
  %183 = extractelement <4 x float> %84, i64 3
  %184 = tail call contract float @llvm.maxnum.f32(float %183, float 0.000000e+00)
  %185 = add i32 %119, %164
  %186 = zext i32 %185 to i64
  %187 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %186
  store float %184, ptr addrspace(1) %187, align 4, !tbaa !10
  ret void

188:                                              ; preds = %30, %188
  %189 = phi <4 x float> [ zeroinitializer, %30 ], [ %252, %188 ]
  %190 = phi <4 x float> [ zeroinitializer, %30 ], [ %251, %188 ]
  %191 = phi <4 x float> [ zeroinitializer, %30 ], [ %249, %188 ]
  %192 = phi <4 x float> [ zeroinitializer, %30 ], [ %247, %188 ]
  %193 = phi i32 [ 64, %30 ], [ %255, %188 ]
  %194 = phi <16 x half> [ %48, %30 ], [ %253, %188 ]
  %195 = phi <16 x half> [ %39, %30 ], [ %254, %188 ]
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %196 = bitcast <16 x half> %194 to <2 x i128>
  %197 = bitcast <16 x half> %195 to <2 x i128>
  %198 = extractelement <2 x i128> %196, i64 0
  store i128 %198, ptr addrspace(3) %57, align 16, !tbaa !9
  %199 = extractelement <2 x i128> %197, i64 0
  store i128 %199, ptr addrspace(3) %58, align 16, !tbaa !9
  %200 = extractelement <2 x i128> %196, i64 1
  store i128 %200, ptr addrspace(3) %60, align 16, !tbaa !9
  %201 = extractelement <2 x i128> %197, i64 1
  store i128 %201, ptr addrspace(3) %61, align 16, !tbaa !9
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %202 = icmp slt i32 %193, %4
  %203 = select i1 %202, i32 %193, i32 0
  %204 = or disjoint i32 %203, %13
  %205 = add i32 %204, %16
  %206 = zext i32 %205 to i64
  %207 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %206
  %208 = load <8 x half>, ptr addrspace(1) %207, align 16, !tbaa !9
  %209 = add i32 %204, %17
  %210 = zext i32 %209 to i64
  %211 = getelementptr inbounds nuw half, ptr addrspace(1) %1, i64 %210
  %212 = load <8 x half>, ptr addrspace(1) %211, align 16, !tbaa !9
  %213 = add i32 %204, %19
  %214 = zext i32 %213 to i64
  %215 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %214
  %216 = load <8 x half>, ptr addrspace(1) %215, align 16, !tbaa !9
  %217 = add i32 %204, %21
  %218 = zext i32 %217 to i64
  %219 = getelementptr inbounds nuw half, ptr addrspace(1) %1, i64 %218
  %220 = load <8 x half>, ptr addrspace(1) %219, align 16, !tbaa !9
  %221 = load <4 x half>, ptr addrspace(3) %62, align 8, !tbaa !9
  %222 = load <4 x half>, ptr addrspace(3) %63, align 8, !tbaa !9
  %223 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %221, <4 x half> %222, <4 x float> %192, i32 0, i32 0, i32 0)
  %224 = load <4 x half>, ptr addrspace(3) %64, align 8, !tbaa !9
  %225 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %221, <4 x half> %224, <4 x float> %191, i32 0, i32 0, i32 0)
  %226 = load <4 x half>, ptr addrspace(3) %65, align 8, !tbaa !9
  %227 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %226, <4 x half> %222, <4 x float> %190, i32 0, i32 0, i32 0)
  %228 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %226, <4 x half> %224, <4 x float> %189, i32 0, i32 0, i32 0)
  %229 = load <4 x half>, ptr addrspace(3) %67, align 8, !tbaa !9
  %230 = load <4 x half>, ptr addrspace(3) %68, align 8, !tbaa !9
  %231 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %229, <4 x half> %230, <4 x float> %223, i32 0, i32 0, i32 0)
  %232 = load <4 x half>, ptr addrspace(3) %69, align 8, !tbaa !9
  %233 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %229, <4 x half> %232, <4 x float> %225, i32 0, i32 0, i32 0)
  %234 = load <4 x half>, ptr addrspace(3) %70, align 8, !tbaa !9
  %235 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %234, <4 x half> %230, <4 x float> %227, i32 0, i32 0, i32 0)
  %236 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %234, <4 x half> %232, <4 x float> %228, i32 0, i32 0, i32 0)
  %237 = load <4 x half>, ptr addrspace(3) %72, align 8, !tbaa !9
  %238 = load <4 x half>, ptr addrspace(3) %73, align 8, !tbaa !9
  %239 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %237, <4 x half> %238, <4 x float> %231, i32 0, i32 0, i32 0)
  %240 = load <4 x half>, ptr addrspace(3) %74, align 8, !tbaa !9
  %241 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %237, <4 x half> %240, <4 x float> %233, i32 0, i32 0, i32 0)
  %242 = load <4 x half>, ptr addrspace(3) %75, align 8, !tbaa !9
  %243 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %242, <4 x half> %238, <4 x float> %235, i32 0, i32 0, i32 0)
  %244 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %242, <4 x half> %240, <4 x float> %236, i32 0, i32 0, i32 0)
  %245 = load <4 x half>, ptr addrspace(3) %77, align 8, !tbaa !9
  %246 = load <4 x half>, ptr addrspace(3) %78, align 8, !tbaa !9
  %247 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %245, <4 x half> %246, <4 x float> %239, i32 0, i32 0, i32 0)
  %248 = load <4 x half>, ptr addrspace(3) %79, align 8, !tbaa !9
  %249 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %245, <4 x half> %248, <4 x float> %241, i32 0, i32 0, i32 0)
  %250 = load <4 x half>, ptr addrspace(3) %80, align 8, !tbaa !9
  %251 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %250, <4 x half> %246, <4 x float> %243, i32 0, i32 0, i32 0)
  %252 = tail call contract <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %250, <4 x half> %248, <4 x float> %244, i32 0, i32 0, i32 0)
  %253 = shufflevector <8 x half> %208, <8 x half> %216, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %254 = shufflevector <8 x half> %212, <8 x half> %220, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %255 = add nuw nsw i32 %193, 64
  %256 = icmp sgt i32 %255, %4
  br i1 %256, label %81, label %188, !llvm.loop !12
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.y() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: convergent mustprogress nocallback nocreateundeforpoison nofree nosync nounwind willreturn memory(none)
declare <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half>, <4 x half>, <4 x float>, i32 immarg, i32 immarg, i32 immarg) #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.maxnum.f32(float, float) #3

; Function Attrs: convergent mustprogress nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #4

attributes #0 = { convergent mustprogress nofree norecurse nounwind "amdgpu-agpr-alloc"="0" "amdgpu-flat-work-group-size"="256,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx942" "target-features"="+16-bit-insts,+atomic-buffer-global-pk-add-f16-insts,+atomic-ds-pk-add-16-insts,+atomic-fadd-rtn-insts,+atomic-flat-pk-add-16-insts,+atomic-fmin-fmax-global-f64,+atomic-global-pk-add-bf16-inst,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot3-insts,+dot4-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+fp8-conversion-insts,+fp8-insts,+gfx8-insts,+gfx9-insts,+gfx90a-insts,+gfx940-insts,+lerp-inst,+mai-insts,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize64,+xf32-insts" "uniform-work-group-size"="true" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent mustprogress nocallback nocreateundeforpoison nofree nosync nounwind willreturn memory(none) }
attributes #3 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #4 = { convergent mustprogress nocallback nofree nounwind willreturn }

!llvm.module.flags = !{!0, !1, !2, !3}
!llvm.ident = !{!4}
!llvm.errno.tbaa = !{!5}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!1 = !{i32 1, !"amdgpu_printf_kind", !"hostcall"}
!2 = !{i32 1, !"wchar_size", i32 4}
!3 = !{i32 8, !"PIC Level", i32 2}
!4 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!5 = !{!6, !6, i64 0}
!6 = !{!"int", !7, i64 0}
!7 = !{!"omnipotent char", !8, i64 0}
!8 = !{!"Simple C++ TBAA"}
!9 = !{!7, !7, i64 0}
!10 = !{!11, !11, i64 0}
!11 = !{!"float", !7, i64 0}
!12 = distinct !{!12, !13}
!13 = !{!"llvm.loop.mustprogress"}
