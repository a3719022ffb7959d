; ModuleID = 'gemm_pipelined.hip'
source_filename = "gemm_pipelined.hip"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@_ZZ14gemm_pipelinedE6slices = internal unnamed_addr addrspace(3) global [2 x [384 x [40 x half]]] undef, align 16
@__hip_cuid_ = addrspace(1) global i8 0
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @__hip_cuid_ to ptr)], section "llvm.metadata"

; Function Attrs: convergent mustprogress nofree norecurse nounwind
define protected amdgpu_kernel void @gemm_pipelined(ptr addrspace(1) noalias noundef readonly captures(none) %0, ptr addrspace(1) noalias noundef readonly captures(none) %1, ptr addrspace(1) noalias noundef writeonly %2, i32 noundef %3, i32 noundef %4) local_unnamed_addr #0 {
  %6 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %7 = tail call i32 @llvm.amdgcn.workgroup.id.y()
  %8 = shl i32 %7, 8
  %9 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %10 = shl i32 %9, 7
  %11 = lshr i32 %6, 2
  %12 = shl nuw nsw i32 %6, 3
  %13 = and i32 %12, 24
  %14 = lshr i32 %6, 3
  %15 = and i32 %14, 4
  %16 = and i32 %6, 896
  %17 = and i32 %6, 64
  %18 = or disjoint i32 %8, %11
  %19 = mul i32 %4, %18
  %20 = add i32 %19, %13
  %21 = zext i32 %20 to i64
  %22 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %21
  %23 = load <8 x half>, ptr addrspace(1) %22, align 16, !tbaa !9
  %24 = or disjoint i32 %8, 64
  %25 = add i32 %24, %11
  %26 = mul i32 %4, %25
  %27 = add i32 %26, %13
  %28 = zext i32 %27 to i64
  %29 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %28
  %30 = load <8 x half>, ptr addrspace(1) %29, align 16, !tbaa !9
  %31 = or disjoint i32 %8, 128
  %32 = add i32 %31, %11
  %33 = mul i32 %4, %32
  %34 = add i32 %33, %13
  %35 = zext i32 %34 to i64
  %36 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %35
  %37 = load <8 x half>, ptr addrspace(1) %36, align 16, !tbaa !9
  %38 = or disjoint i32 %8, 192
  %39 = add i32 %38, %11
  %40 = mul i32 %4, %39
  %41 = add i32 %40, %13
  %42 = zext i32 %41 to i64
  %43 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %42
  %44 = load <8 x half>, ptr addrspace(1) %43, align 16, !tbaa !9
  %45 = add i32 %10, %11
  %46 = mul i32 %4, %45
  %47 = add i32 %46, %13
  %48 = zext i32 %47 to i64
  %49 = getelementptr inbounds nuw half, ptr addrspace(1) %1, i64 %48
  %50 = load <8 x half>, ptr addrspace(1) %49, align 16, !tbaa !9
  %51 = or disjoint i32 %10, 64
  %52 = add i32 %51, %11
  %53 = mul i32 %4, %52
  %54 = add i32 %53, %13
  %55 = zext i32 %54 to i64
  %56 = getelementptr inbounds nuw half, ptr addrspace(1) %1, i64 %55
  %57 = load <8 x half>, ptr addrspace(1) %56, align 16, !tbaa !9
  %58 = getelementptr [40 x half], ptr addrspace(3) @_ZZ14gemm_pipelinedE6slices, i32 %11
  %59 = getelementptr half, ptr addrspace(3) %58, i32 %13
  store <8 x half> %23, ptr addrspace(3) %59, align 16, !tbaa !9
  %60 = getelementptr i8, ptr addrspace(3) %59, i32 5120
  store <8 x half> %30, ptr addrspace(3) %60, align 16, !tbaa !9
  %61 = getelementptr i8, ptr addrspace(3) %59, i32 10240
  store <8 x half> %37, ptr addrspace(3) %61, align 16, !tbaa !9
  %62 = getelementptr i8, ptr addrspace(3) %59, i32 15360
  store <8 x half> %44, ptr addrspace(3) %62, align 16, !tbaa !9
  %63 = getelementptr i8, ptr addrspace(3) %59, i32 20480
  store <8 x half> %50, ptr addrspace(3) %63, align 16, !tbaa !9
  %64 = getelementptr i8, ptr addrspace(3) %59, i32 25600
  store <8 x half> %57, ptr addrspace(3) %64, align 16, !tbaa !9
  %65 = icmp sgt i32 %4, 0
  br i1 %65, label %71, label %66

66:                                               ; preds = %5
  %67 = and i32 %6, 31
  %68 = or disjoint i32 %15, 8
  %69 = or disjoint i32 %15, 16
  %70 = or disjoint i32 %15, 24
  br label %323

71:                                               ; preds = %5
  %72 = icmp samesign ugt i32 %4, 32
  %73 = select i1 %72, i32 32, i32 0
  %74 = and i32 %6, 31
  %75 = getelementptr i8, ptr addrspace(3) %59, i32 30720
  %76 = getelementptr i8, ptr addrspace(3) %59, i32 35840
  %77 = getelementptr i8, ptr addrspace(3) %59, i32 40960
  %78 = getelementptr i8, ptr addrspace(3) %59, i32 46080
  %79 = getelementptr i8, ptr addrspace(3) %59, i32 51200
  %80 = getelementptr i8, ptr addrspace(3) %59, i32 56320
  %81 = getelementptr inbounds nuw [40 x half], ptr addrspace(3) @_ZZ14gemm_pipelinedE6slices, i32 %16
  %82 = getelementptr inbounds nuw [40 x half], ptr addrspace(3) %81, i32 %74
  %83 = getelementptr inbounds nuw [40 x half], ptr addrspace(3) @_ZZ14gemm_pipelinedE6slices, i32 %17
  %84 = getelementptr inbounds nuw [40 x half], ptr addrspace(3) %83, i32 %74
  %85 = getelementptr inbounds nuw half, ptr addrspace(3) %82, i32 %15
  %86 = getelementptr inbounds nuw i8, ptr addrspace(3) %84, i32 20480
  %87 = getelementptr inbounds nuw half, ptr addrspace(3) %86, i32 %15
  %88 = getelementptr inbounds nuw i8, ptr addrspace(3) %84, i32 23040
  %89 = getelementptr inbounds nuw half, ptr addrspace(3) %88, i32 %15
  %90 = getelementptr inbounds nuw i8, ptr addrspace(3) %85, i32 2560
  %91 = getelementptr inbounds nuw i8, ptr addrspace(3) %85, i32 5120
  %92 = getelementptr inbounds nuw i8, ptr addrspace(3) %85, i32 7680
  %93 = or disjoint i32 %15, 8
  %94 = getelementptr inbounds nuw half, ptr addrspace(3) %82, i32 %93
  %95 = getelementptr inbounds nuw half, ptr addrspace(3) %86, i32 %93
  %96 = getelementptr inbounds nuw half, ptr addrspace(3) %88, i32 %93
  %97 = getelementptr inbounds nuw i8, ptr addrspace(3) %94, i32 2560
  %98 = getelementptr inbounds nuw i8, ptr addrspace(3) %94, i32 5120
  %99 = getelementptr inbounds nuw i8, ptr addrspace(3) %94, i32 7680
  %100 = or disjoint i32 %15, 16
  %101 = getelementptr inbounds nuw half, ptr addrspace(3) %82, i32 %100
  %102 = getelementptr inbounds nuw half, ptr addrspace(3) %86, i32 %100
  %103 = getelementptr inbounds nuw half, ptr addrspace(3) %88, i32 %100
  %104 = getelementptr inbounds nuw i8, ptr addrspace(3) %101, i32 2560
  %105 = getelementptr inbounds nuw i8, ptr addrspace(3) %101, i32 5120
  %106 = getelementptr inbounds nuw i8, ptr addrspace(3) %101, i32 7680
  %107 = or disjoint i32 %15, 24
  %108 = getelementptr inbounds nuw half, ptr addrspace(3) %82, i32 %107
  %109 = getelementptr inbounds nuw half, ptr addrspace(3) %86, i32 %107
  %110 = getelementptr inbounds nuw half, ptr addrspace(3) %88, i32 %107
  %111 = getelementptr inbounds nuw i8, ptr addrspace(3) %108, i32 2560
  %112 = getelementptr inbounds nuw i8, ptr addrspace(3) %108, i32 5120
  %113 = getelementptr inbounds nuw i8, ptr addrspace(3) %108, i32 7680
  %114 = getelementptr inbounds nuw [40 x half], ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @_ZZ14gemm_pipelinedE6slices, i32 30720), i32 %16
  %115 = getelementptr inbounds nuw [40 x half], ptr addrspace(3) %114, i32 %74
  %116 = getelementptr inbounds nuw [40 x half], ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @_ZZ14gemm_pipelinedE6slices, i32 30720), i32 %17
  %117 = getelementptr inbounds nuw [40 x half], ptr addrspace(3) %116, i32 %74
  %118 = getelementptr inbounds nuw half, ptr addrspace(3) %115, i32 %15
  %119 = getelementptr inbounds nuw i8, ptr addrspace(3) %117, i32 20480
  %120 = getelementptr inbounds nuw half, ptr addrspace(3) %119, i32 %15
  %121 = getelementptr inbounds nuw i8, ptr addrspace(3) %117, i32 23040
  %122 = getelementptr inbounds nuw half, ptr addrspace(3) %121, i32 %15
  %123 = getelementptr inbounds nuw i8, ptr addrspace(3) %118, i32 2560
  %124 = getelementptr inbounds nuw i8, ptr addrspace(3) %118, i32 5120
  %125 = getelementptr inbounds nuw i8, ptr addrspace(3) %118, i32 7680
  %126 = getelementptr inbounds nuw half, ptr addrspace(3) %115, i32 %93
  %127 = getelementptr inbounds nuw half, ptr addrspace(3) %119, i32 %93
  %128 = getelementptr inbounds nuw half, ptr addrspace(3) %121, i32 %93
  %129 = getelementptr inbounds nuw i8, ptr addrspace(3) %126, i32 2560
  %130 = getelementptr inbounds nuw i8, ptr addrspace(3) %126, i32 5120
  %131 = getelementptr inbounds nuw i8, ptr addrspace(3) %126, i32 7680
  %132 = getelementptr inbounds nuw half, ptr addrspace(3) %115, i32 %100
  %133 = getelementptr inbounds nuw half, ptr addrspace(3) %119, i32 %100
  %134 = getelementptr inbounds nuw half, ptr addrspace(3) %121, i32 %100
  %135 = getelementptr inbounds nuw i8, ptr addrspace(3) %132, i32 2560
  %136 = getelementptr inbounds nuw i8, ptr addrspace(3) %132, i32 5120
  %137 = getelementptr inbounds nuw i8, ptr addrspace(3) %132, i32 7680
  %138 = getelementptr inbounds nuw half, ptr addrspace(3) %115, i32 %107
  %139 = getelementptr inbounds nuw half, ptr addrspace(3) %119, i32 %107
  %140 = getelementptr inbounds nuw half, ptr addrspace(3) %121, i32 %107
  %141 = getelementptr inbounds nuw i8, ptr addrspace(3) %138, i32 2560
  %142 = getelementptr inbounds nuw i8, ptr addrspace(3) %138, i32 5120
  %143 = getelementptr inbounds nuw i8, ptr addrspace(3) %138, i32 7680
  br label %144

144:                                              ; preds = %71, %144
  %145 = phi <16 x float> [ zeroinitializer, %71 ], [ %322, %144 ]
  %146 = phi <16 x float> [ zeroinitializer, %71 ], [ %321, %144 ]
  %147 = phi <16 x float> [ zeroinitializer, %71 ], [ %319, %144 ]
  %148 = phi <16 x float> [ zeroinitializer, %71 ], [ %318, %144 ]
  %149 = phi <16 x float> [ zeroinitializer, %71 ], [ %316, %144 ]
  %150 = phi <16 x float> [ zeroinitializer, %71 ], [ %315, %144 ]
  %151 = phi <16 x float> [ zeroinitializer, %71 ], [ %313, %144 ]
  %152 = phi <16 x float> [ zeroinitializer, %71 ], [ %311, %144 ]
  %153 = phi i32 [ 0, %71 ], [ %180, %144 ]
  %154 = phi i32 [ %73, %71 ], [ %266, %144 ]
  %155 = or disjoint i32 %154, %13
  %156 = add i32 %155, %19
  %157 = zext i32 %156 to i64
  %158 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %157
  %159 = load <8 x half>, ptr addrspace(1) %158, align 16, !tbaa !9
  %160 = add i32 %155, %26
  %161 = zext i32 %160 to i64
  %162 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %161
  %163 = load <8 x half>, ptr addrspace(1) %162, align 16, !tbaa !9
  %164 = add i32 %155, %33
  %165 = zext i32 %164 to i64
  %166 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %165
  %167 = load <8 x half>, ptr addrspace(1) %166, align 16, !tbaa !9
  %168 = add i32 %155, %40
  %169 = zext i32 %168 to i64
  %170 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %169
  %171 = load <8 x half>, ptr addrspace(1) %170, align 16, !tbaa !9
  %172 = add i32 %155, %46
  %173 = zext i32 %172 to i64
  %174 = getelementptr inbounds nuw half, ptr addrspace(1) %1, i64 %173
  %175 = load <8 x half>, ptr addrspace(1) %174, align 16, !tbaa !9
  %176 = add i32 %155, %53
  %177 = zext i32 %176 to i64
  %178 = getelementptr inbounds nuw half, ptr addrspace(1) %1, i64 %177
  %179 = load <8 x half>, ptr addrspace(1) %178, align 16, !tbaa !9
  %180 = add nuw nsw i32 %153, 64
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  store <8 x half> %159, ptr addrspace(3) %75, align 16, !tbaa !9
  store <8 x half> %163, ptr addrspace(3) %76, align 16, !tbaa !9
  store <8 x half> %167, ptr addrspace(3) %77, align 16, !tbaa !9
  store <8 x half> %171, ptr addrspace(3) %78, align 16, !tbaa !9
  store <8 x half> %175, ptr addrspace(3) %79, align 16, !tbaa !9
  store <8 x half> %179, ptr addrspace(3) %80, align 16, !tbaa !9
  %181 = icmp slt i32 %180, %4
  %182 = select i1 %181, i32 %180, i32 0
  %183 = or disjoint i32 %182, %13
  %184 = add i32 %183, %19
  %185 = zext i32 %184 to i64
  %186 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %185
  %187 = load <8 x half>, ptr addrspace(1) %186, align 16, !tbaa !9
  %188 = add i32 %183, %26
  %189 = zext i32 %188 to i64
  %190 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %189
  %191 = load <8 x half>, ptr addrspace(1) %190, align 16, !tbaa !9
  %192 = add i32 %183, %33
  %193 = zext i32 %192 to i64
  %194 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %193
  %195 = load <8 x half>, ptr addrspace(1) %194, align 16, !tbaa !9
  %196 = add i32 %183, %40
  %197 = zext i32 %196 to i64
  %198 = getelementptr inbounds nuw half, ptr addrspace(1) %0, i64 %197
  %199 = load <8 x half>, ptr addrspace(1) %198, align 16, !tbaa !9
  %200 = add i32 %183, %46
  %201 = zext i32 %200 to i64
  %202 = getelementptr inbounds nuw half, ptr addrspace(1) %1, i64 %201
  %203 = load <8 x half>, ptr addrspace(1) %202, align 16, !tbaa !9
  %204 = add i32 %183, %53
  %205 = zext i32 %204 to i64
  %206 = getelementptr inbounds nuw half, ptr addrspace(1) %1, i64 %205
  %207 = load <8 x half>, ptr addrspace(1) %206, align 16, !tbaa !9
  %208 = load <4 x half>, ptr addrspace(3) %85, align 8, !tbaa !9
  %209 = load <4 x half>, ptr addrspace(3) %87, align 8, !tbaa !9
  %210 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %209, <4 x half> %208, <16 x float> %152, i32 0, i32 0, i32 0)
  %211 = load <4 x half>, ptr addrspace(3) %89, align 8, !tbaa !9
  %212 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %211, <4 x half> %208, <16 x float> %151, i32 0, i32 0, i32 0)
  %213 = load <4 x half>, ptr addrspace(3) %90, align 8, !tbaa !9
  %214 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %209, <4 x half> %213, <16 x float> %150, i32 0, i32 0, i32 0)
  %215 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %211, <4 x half> %213, <16 x float> %149, i32 0, i32 0, i32 0)
  %216 = load <4 x half>, ptr addrspace(3) %91, align 8, !tbaa !9
  %217 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %209, <4 x half> %216, <16 x float> %148, i32 0, i32 0, i32 0)
  %218 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %211, <4 x half> %216, <16 x float> %147, i32 0, i32 0, i32 0)
  %219 = load <4 x half>, ptr addrspace(3) %92, align 8, !tbaa !9
  %220 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %209, <4 x half> %219, <16 x float> %146, i32 0, i32 0, i32 0)
  %221 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %211, <4 x half> %219, <16 x float> %145, i32 0, i32 0, i32 0)
  %222 = load <4 x half>, ptr addrspace(3) %94, align 8, !tbaa !9
  %223 = load <4 x half>, ptr addrspace(3) %95, align 8, !tbaa !9
  %224 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %223, <4 x half> %222, <16 x float> %210, i32 0, i32 0, i32 0)
  %225 = load <4 x half>, ptr addrspace(3) %96, align 8, !tbaa !9
  %226 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %225, <4 x half> %222, <16 x float> %212, i32 0, i32 0, i32 0)
  %227 = load <4 x half>, ptr addrspace(3) %97, align 8, !tbaa !9
  %228 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %223, <4 x half> %227, <16 x float> %214, i32 0, i32 0, i32 0)
  %229 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %225, <4 x half> %227, <16 x float> %215, i32 0, i32 0, i32 0)
  %230 = load <4 x half>, ptr addrspace(3) %98, align 8, !tbaa !9
  %231 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %223, <4 x half> %230, <16 x float> %217, i32 0, i32 0, i32 0)
  %232 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %225, <4 x half> %230, <16 x float> %218, i32 0, i32 0, i32 0)
  %233 = load <4 x half>, ptr addrspace(3) %99, align 8, !tbaa !9
  %234 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %223, <4 x half> %233, <16 x float> %220, i32 0, i32 0, i32 0)
  %235 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %225, <4 x half> %233, <16 x float> %221, i32 0, i32 0, i32 0)
  %236 = load <4 x half>, ptr addrspace(3) %101, align 8, !tbaa !9
  %237 = load <4 x half>, ptr addrspace(3) %102, align 8, !tbaa !9
  %238 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %237, <4 x half> %236, <16 x float> %224, i32 0, i32 0, i32 0)
  %239 = load <4 x half>, ptr addrspace(3) %103, align 8, !tbaa !9
  %240 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %239, <4 x half> %236, <16 x float> %226, i32 0, i32 0, i32 0)
  %241 = load <4 x half>, ptr addrspace(3) %104, align 8, !tbaa !9
  %242 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %237, <4 x half> %241, <16 x float> %228, i32 0, i32 0, i32 0)
  %243 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %239, <4 x half> %241, <16 x float> %229, i32 0, i32 0, i32 0)
  %244 = load <4 x half>, ptr addrspace(3) %105, align 8, !tbaa !9
  %245 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %237, <4 x half> %244, <16 x float> %231, i32 0, i32 0, i32 0)
  %246 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %239, <4 x half> %244, <16 x float> %232, i32 0, i32 0, i32 0)
  %247 = load <4 x half>, ptr addrspace(3) %106, align 8, !tbaa !9
  %248 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %237, <4 x half> %247, <16 x float> %234, i32 0, i32 0, i32 0)
  %249 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %239, <4 x half> %247, <16 x float> %235, i32 0, i32 0, i32 0)
  %250 = load <4 x half>, ptr addrspace(3) %108, align 8, !tbaa !9
  %251 = load <4 x half>, ptr addrspace(3) %109, align 8, !tbaa !9
  %252 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %251, <4 x half> %250, <16 x float> %238, i32 0, i32 0, i32 0)
  %253 = load <4 x half>, ptr addrspace(3) %110, align 8, !tbaa !9
  %254 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %253, <4 x half> %250, <16 x float> %240, i32 0, i32 0, i32 0)
  %255 = load <4 x half>, ptr addrspace(3) %111, align 8, !tbaa !9
  %256 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %251, <4 x half> %255, <16 x float> %242, i32 0, i32 0, i32 0)
  %257 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %253, <4 x half> %255, <16 x float> %243, i32 0, i32 0, i32 0)
  %258 = load <4 x half>, ptr addrspace(3) %112, align 8, !tbaa !9
  %259 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %251, <4 x half> %258, <16 x float> %245, i32 0, i32 0, i32 0)
  %260 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %253, <4 x half> %258, <16 x float> %246, i32 0, i32 0, i32 0)
  %261 = load <4 x half>, ptr addrspace(3) %113, align 8, !tbaa !9
  %262 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %251, <4 x half> %261, <16 x float> %248, i32 0, i32 0, i32 0)
  %263 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %253, <4 x half> %261, <16 x float> %249, i32 0, i32 0, i32 0)
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  store <8 x half> %187, ptr addrspace(3) %59, align 16, !tbaa !9
  store <8 x half> %191, ptr addrspace(3) %60, align 16, !tbaa !9
  store <8 x half> %195, ptr addrspace(3) %61, align 16, !tbaa !9
  store <8 x half> %199, ptr addrspace(3) %62, align 16, !tbaa !9
  store <8 x half> %203, ptr addrspace(3) %63, align 16, !tbaa !9
  store <8 x half> %207, ptr addrspace(3) %64, align 16, !tbaa !9
  %264 = add nuw nsw i32 %153, 96
  %265 = icmp slt i32 %264, %4
  %266 = select i1 %265, i32 %264, i32 0
  %267 = load <4 x half>, ptr addrspace(3) %118, align 8, !tbaa !9
  %268 = load <4 x half>, ptr addrspace(3) %120, align 8, !tbaa !9
  %269 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %268, <4 x half> %267, <16 x float> %252, i32 0, i32 0, i32 0)
  %270 = load <4 x half>, ptr addrspace(3) %122, align 8, !tbaa !9
  %271 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %270, <4 x half> %267, <16 x float> %254, i32 0, i32 0, i32 0)
  %272 = load <4 x half>, ptr addrspace(3) %123, align 8, !tbaa !9
  %273 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %268, <4 x half> %272, <16 x float> %256, i32 0, i32 0, i32 0)
  %274 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %270, <4 x half> %272, <16 x float> %257, i32 0, i32 0, i32 0)
  %275 = load <4 x half>, ptr addrspace(3) %124, align 8, !tbaa !9
  %276 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %268, <4 x half> %275, <16 x float> %259, i32 0, i32 0, i32 0)
  %277 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %270, <4 x half> %275, <16 x float> %260, i32 0, i32 0, i32 0)
  %278 = load <4 x half>, ptr addrspace(3) %125, align 8, !tbaa !9
  %279 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %268, <4 x half> %278, <16 x float> %262, i32 0, i32 0, i32 0)
  %280 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %270, <4 x half> %278, <16 x float> %263, i32 0, i32 0, i32 0)
  %281 = load <4 x half>, ptr addrspace(3) %126, align 8, !tbaa !9
  %282 = load <4 x half>, ptr addrspace(3) %127, align 8, !tbaa !9
  %283 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %282, <4 x half> %281, <16 x float> %269, i32 0, i32 0, i32 0)
  %284 = load <4 x half>, ptr addrspace(3) %128, align 8, !tbaa !9
  %285 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %284, <4 x half> %281, <16 x float> %271, i32 0, i32 0, i32 0)
  %286 = load <4 x half>, ptr addrspace(3) %129, align 8, !tbaa !9
  %287 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %282, <4 x half> %286, <16 x float> %273, i32 0, i32 0, i32 0)
  %288 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %284, <4 x half> %286, <16 x float> %274, i32 0, i32 0, i32 0)
  %289 = load <4 x half>, ptr addrspace(3) %130, align 8, !tbaa !9
  %290 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %282, <4 x half> %289, <16 x float> %276, i32 0, i32 0, i32 0)
  %291 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %284, <4 x half> %289, <16 x float> %277, i32 0, i32 0, i32 0)
  %292 = load <4 x half>, ptr addrspace(3) %131, align 8, !tbaa !9
  %293 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %282, <4 x half> %292, <16 x float> %279, i32 0, i32 0, i32 0)
  %294 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %284, <4 x half> %292, <16 x float> %280, i32 0, i32 0, i32 0)
  %295 = load <4 x half>, ptr addrspace(3) %132, align 8, !tbaa !9
  %296 = load <4 x half>, ptr addrspace(3) %133, align 8, !tbaa !9
  %297 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %296, <4 x half> %295, <16 x float> %283, i32 0, i32 0, i32 0)
  %298 = load <4 x half>, ptr addrspace(3) %134, align 8, !tbaa !9
  %299 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %298, <4 x half> %295, <16 x float> %285, i32 0, i32 0, i32 0)
  %300 = load <4 x half>, ptr addrspace(3) %135, align 8, !tbaa !9
  %301 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %296, <4 x half> %300, <16 x float> %287, i32 0, i32 0, i32 0)
  %302 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %298, <4 x half> %300, <16 x float> %288, i32 0, i32 0, i32 0)
  %303 = load <4 x half>, ptr addrspace(3) %136, align 8, !tbaa !9
  %304 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %296, <4 x half> %303, <16 x float> %290, i32 0, i32 0, i32 0)
  %305 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %298, <4 x half> %303, <16 x float> %291, i32 0, i32 0, i32 0)
  %306 = load <4 x half>, ptr addrspace(3) %137, align 8, !tbaa !9
  %307 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %296, <4 x half> %306, <16 x float> %293, i32 0, i32 0, i32 0)
  %308 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %298, <4 x half> %306, <16 x float> %294, i32 0, i32 0, i32 0)
  %309 = load <4 x half>, ptr addrspace(3) %138, align 8, !tbaa !9
  %310 = load <4 x half>, ptr addrspace(3) %139, align 8, !tbaa !9
  %311 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %310, <4 x half> %309, <16 x float> %297, i32 0, i32 0, i32 0)
  %312 = load <4 x half>, ptr addrspace(3) %140, align 8, !tbaa !9
  %313 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %312, <4 x half> %309, <16 x float> %299, i32 0, i32 0, i32 0)
  %314 = load <4 x half>, ptr addrspace(3) %141, align 8, !tbaa !9
  %315 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %310, <4 x half> %314, <16 x float> %301, i32 0, i32 0, i32 0)
  %316 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %312, <4 x half> %314, <16 x float> %302, i32 0, i32 0, i32 0)
  %317 = load <4 x half>, ptr addrspace(3) %142, align 8, !tbaa !9
  %318 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %310, <4 x half> %317, <16 x float> %304, i32 0, i32 0, i32 0)
  %319 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %312, <4 x half> %317, <16 x float> %305, i32 0, i32 0, i32 0)
  %320 = load <4 x half>, ptr addrspace(3) %143, align 8, !tbaa !9
  %321 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %310, <4 x half> %320, <16 x float> %307, i32 0, i32 0, i32 0)
  %322 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half> %312, <4 x half> %320, <16 x float> %308, i32 0, i32 0, i32 0)
  br i1 %181, label %144, label %323, !llvm.loop !10

323:                                              ; preds = %144, %66
  %324 = phi i32 [ %70, %66 ], [ %107, %144 ]
  %325 = phi i32 [ %69, %66 ], [ %100, %144 ]
  %326 = phi i32 [ %68, %66 ], [ %93, %144 ]
  %327 = phi i32 [ %67, %66 ], [ %74, %144 ]
  %328 = phi <16 x float> [ zeroinitializer, %66 ], [ %322, %144 ]
  %329 = phi <16 x float> [ zeroinitializer, %66 ], [ %321, %144 ]
  %330 = phi <16 x float> [ zeroinitializer, %66 ], [ %319, %144 ]
  %331 = phi <16 x float> [ zeroinitializer, %66 ], [ %318, %144 ]
  %332 = phi <16 x float> [ zeroinitializer, %66 ], [ %316, %144 ]
  %333 = phi <16 x float> [ zeroinitializer, %66 ], [ %315, %144 ]
  %334 = phi <16 x float> [ zeroinitializer, %66 ], [ %313, %144 ]
  %335 = phi <16 x float> [ zeroinitializer, %66 ], [ %311, %144 ]
  %336 = add i32 %8, %16
  %337 = or disjoint i32 %336, %327
  %338 = or disjoint i32 %17, %10
  %339 = mul i32 %337, %3
  %340 = add i32 %338, %339
  %341 = zext i32 %340 to i64
  %342 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %341
  %343 = zext nneg i32 %15 to i64
  %344 = getelementptr inbounds nuw float, ptr addrspace(1) %342, i64 %343
  %345 = shufflevector <16 x float> %335, <16 x float> poison, <2 x i32> <i32 0, i32 1>
  store <2 x float> %345, ptr addrspace(1) %344, align 4, !tbaa !12
  %346 = or disjoint i32 %15, 2
  %347 = zext nneg i32 %346 to i64
  %348 = getelementptr inbounds nuw float, ptr addrspace(1) %342, i64 %347
  %349 = shufflevector <16 x float> %335, <16 x float> poison, <2 x i32> <i32 2, i32 3>
  store <2 x float> %349, ptr addrspace(1) %348, align 4, !tbaa !12
  %350 = extractelement <16 x float> %335, i64 4
  %351 = zext nneg i32 %326 to i64
  %352 = getelementptr inbounds nuw float, ptr addrspace(1) %342, i64 %351
  store float %350, ptr addrspace(1) %352, align 4, !tbaa !12
  %353 = or disjoint i32 %15, 9
  %354 = zext nneg i32 %353 to i64
  %355 = getelementptr inbounds nuw float, ptr addrspace(1) %342, i64 %354
  %356 = shufflevector <16 x float> %335, <16 x float> poison, <2 x i32> <i32 5, i32 6>
  store <2 x float> %356, ptr addrspace(1) %355, align 4, !tbaa !12
  %357 = extractelement <16 x float> %335, i64 7
  %358 = or disjoint i32 %15, 11
  %359 = zext nneg i32 %358 to i64
  %360 = getelementptr inbounds nuw float, ptr addrspace(1) %342, i64 %359
  store float %357, ptr addrspace(1) %360, align 4, !tbaa !12
  %361 = extractelement <16 x float> %335, i64 8
  %362 = zext nneg i32 %325 to i64
  %363 = getelementptr inbounds nuw float, ptr addrspace(1) %342, i64 %362
  store float %361, ptr addrspace(1) %363, align 4, !tbaa !12
  %364 = or disjoint i32 %15, 17
  %365 = zext nneg i32 %364 to i64
  %366 = getelementptr inbounds nuw float, ptr addrspace(1) %342, i64 %365
  %367 = shufflevector <16 x float> %335, <16 x float> poison, <2 x i32> <i32 9, i32 10>
  store <2 x float> %367, ptr addrspace(1) %366, align 4, !tbaa !12
  %368 = extractelement <16 x float> %335, i64 11
  %369 = or disjoint i32 %15, 19
  %370 = zext nneg i32 %369 to i64
  %371 = getelementptr inbounds nuw float, ptr addrspace(1) %342, i64 %370
  store float %368, ptr addrspace(1) %371, align 4, !tbaa !12
  %372 = extractelement <16 x float> %335, i64 12
  %373 = zext nneg i32 %324 to i64
  %374 = getelementptr inbounds nuw float, ptr addrspace(1) %342, i64 %373
  store float %372, ptr addrspace(1) %374, align 4, !tbaa !12
  %375 = or disjoint i32 %15, 25
  %376 = zext nneg i32 %375 to i64
  %377 = getelementptr inbounds nuw float, ptr addrspace(1) %342, i64 %376
  %378 = shufflevector <16 x float> %335, <16 x float> poison, <2 x i32> <i32 13, i32 14>
  store <2 x float> %378, ptr addrspace(1) %377, align 4, !tbaa !12
  %379 = extractelement <16 x float> %335, i64 15
  %380 = or disjoint i32 %15, 27
  %381 = zext nneg i32 %380 to i64
  %382 = getelementptr inbounds nuw float, ptr addrspace(1) %342, i64 %381
  store float %379, ptr addrspace(1) %382, align 4, !tbaa !12
  %383 = add i32 %340, 32
  %384 = zext i32 %383 to i64
  %385 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %384
  %386 = getelementptr inbounds nuw float, ptr addrspace(1) %385, i64 %343
  %387 = shufflevector <16 x float> %334, <16 x float> poison, <2 x i32> <i32 0, i32 1>
  store <2 x float> %387, ptr addrspace(1) %386, align 4, !tbaa !12
  %388 = getelementptr inbounds nuw float, ptr addrspace(1) %385, i64 %347
  %389 = shufflevector <16 x float> %334, <16 x float> poison, <2 x i32> <i32 2, i32 3>
  store <2 x float> %389, ptr addrspace(1) %388, align 4, !tbaa !12
  %390 = extractelement <16 x float> %334, i64 4
  %391 = getelementptr inbounds nuw float, ptr addrspace(1) %385, i64 %351
  store float %390, ptr addrspace(1) %391, align 4, !tbaa !12
  %392 = getelementptr inbounds nuw float, ptr addrspace(1) %385, i64 %354
  %393 = shufflevector <16 x float> %334, <16 x float> poison, <2 x i32> <i32 5, i32 6>
  store <2 x float> %393, ptr addrspace(1) %392, align 4, !tbaa !12
  %394 = extractelement <16 x float> %334, i64 7
  %395 = getelementptr inbounds nuw float, ptr addrspace(1) %385, i64 %359
  store float %394, ptr addrspace(1) %395, align 4, !tbaa !12
  %396 = extractelement <16 x float> %334, i64 8
  %397 = getelementptr inbounds nuw float, ptr addrspace(1) %385, i64 %362
  store float %396, ptr addrspace(1) %397, align 4, !tbaa !12
  %398 = getelementptr inbounds nuw float, ptr addrspace(1) %385, i64 %365
  %399 = shufflevector <16 x float> %334, <16 x float> poison, <2 x i32> <i32 9, i32 10>
  store <2 x float> %399, ptr addrspace(1) %398, align 4, !tbaa !12
  %400 = extractelement <16 x float> %334, i64 11
  %401 = getelementptr inbounds nuw float, ptr addrspace(1) %385, i64 %370
  store float %400, ptr addrspace(1) %401, align 4, !tbaa !12
  %402 = extractelement <16 x float> %334, i64 12
  %403 = getelementptr inbounds nuw float, ptr addrspace(1) %385, i64 %373
  store float %402, ptr addrspace(1) %403, align 4, !tbaa !12
  %404 = getelementptr inbounds nuw float, ptr addrspace(1) %385, i64 %376
  %405 = shufflevector <16 x float> %334, <16 x float> poison, <2 x i32> <i32 13, i32 14>
  store <2 x float> %405, ptr addrspace(1) %404, align 4, !tbaa !12
  %406 = extractelement <16 x float> %334, i64 15
  %407 = getelementptr inbounds nuw float, ptr addrspace(1) %385, i64 %381
  store float %406, ptr addrspace(1) %407, align 4, !tbaa !12
  %408 = or disjoint i32 %337, 32
  %409 = mul i32 %408, %3
  %410 = add i32 %338, %409
  %411 = zext i32 %410 to i64
  %412 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %411
  %413 = getelementptr inbounds nuw float, ptr addrspace(1) %412, i64 %343
  %414 = shufflevector <16 x float> %333, <16 x float> poison, <2 x i32> <i32 0, i32 1>
  store <2 x float> %414, ptr addrspace(1) %413, align 4, !tbaa !12
  %415 = getelementptr inbounds nuw float, ptr addrspace(1) %412, i64 %347
  %416 = shufflevector <16 x float> %333, <16 x float> poison, <2 x i32> <i32 2, i32 3>
  store <2 x float> %416, ptr addrspace(1) %415, align 4, !tbaa !12
  %417 = extractelement <16 x float> %333, i64 4
  %418 = getelementptr inbounds nuw float, ptr addrspace(1) %412, i64 %351
  store float %417, ptr addrspace(1) %418, align 4, !tbaa !12
  %419 = getelementptr inbounds nuw float, ptr addrspace(1) %412, i64 %354
  %420 = shufflevector <16 x float> %333, <16 x float> poison, <2 x i32> <i32 5, i32 6>
  store <2 x float> %420, ptr addrspace(1) %419, align 4, !tbaa !12
  %421 = extractelement <16 x float> %333, i64 7
  %422 = getelementptr inbounds nuw float, ptr addrspace(1) %412, i64 %359
  store float %421, ptr addrspace(1) %422, align 4, !tbaa !12
  %423 = extractelement <16 x float> %333, i64 8
  %424 = getelementptr inbounds nuw float, ptr addrspace(1) %412, i64 %362
  store float %423, ptr addrspace(1) %424, align 4, !tbaa !12
  %425 = getelementptr inbounds nuw float, ptr addrspace(1) %412, i64 %365
  %426 = shufflevector <16 x float> %333, <16 x float> poison, <2 x i32> <i32 9, i32 10>
  store <2 x float> %426, ptr addrspace(1) %425, align 4, !tbaa !12
  %427 = extractelement <16 x float> %333, i64 11
  %428 = getelementptr inbounds nuw float, ptr addrspace(1) %412, i64 %370
  store float %427, ptr addrspace(1) %428, align 4, !tbaa !12
  %429 = extractelement <16 x float> %333, i64 12
  %430 = getelementptr inbounds nuw float, ptr addrspace(1) %412, i64 %373
  store float %429, ptr addrspace(1) %430, align 4, !tbaa !12
  %431 = getelementptr inbounds nuw float, ptr addrspace(1) %412, i64 %376
  %432 = shufflevector <16 x float> %333, <16 x float> poison, <2 x i32> <i32 13, i32 14>
  store <2 x float> %432, ptr addrspace(1) %431, align 4, !tbaa !12
  %433 = extractelement <16 x float> %333, i64 15
  %434 = getelementptr inbounds nuw float, ptr addrspace(1) %412, i64 %381
  store float %433, ptr addrspace(1) %434, align 4, !tbaa !12
  %435 = add i32 %410, 32
  %436 = zext i32 %435 to i64
  %437 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %436
  %438 = getelementptr inbounds nuw float, ptr addrspace(1) %437, i64 %343
  %439 = shufflevector <16 x float> %332, <16 x float> poison, <2 x i32> <i32 0, i32 1>
  store <2 x float> %439, ptr addrspace(1) %438, align 4, !tbaa !12
  %440 = getelementptr inbounds nuw float, ptr addrspace(1) %437, i64 %347
  %441 = shufflevector <16 x float> %332, <16 x float> poison, <2 x i32> <i32 2, i32 3>
  store <2 x float> %441, ptr addrspace(1) %440, align 4, !tbaa !12
  %442 = extractelement <16 x float> %332, i64 4
  %443 = getelementptr inbounds nuw float, ptr addrspace(1) %437, i64 %351
  store float %442, ptr addrspace(1) %443, align 4, !tbaa !12
  %444 = getelementptr inbounds nuw float, ptr addrspace(1) %437, i64 %354
  %445 = shufflevector <16 x float> %332, <16 x float> poison, <2 x i32> <i32 5, i32 6>
  store <2 x float> %445, ptr addrspace(1) %444, align 4, !tbaa !12
  %446 = extractelement <16 x float> %332, i64 7
  %447 = getelementptr inbounds nuw float, ptr addrspace(1) %437, i64 %359
  store float %446, ptr addrspace(1) %447, align 4, !tbaa !12
  %448 = extractelement <16 x float> %332, i64 8
  %449 = getelementptr inbounds nuw float, ptr addrspace(1) %437, i64 %362
  store float %448, ptr addrspace(1) %449, align 4, !tbaa !12
  %450 = getelementptr inbounds nuw float, ptr addrspace(1) %437, i64 %365
  %451 = shufflevector <16 x float> %332, <16 x float> poison, <2 x i32> <i32 9, i32 10>
  store <2 x float> %451, ptr addrspace(1) %450, align 4, !tbaa !12
  %452 = extractelement <16 x float> %332, i64 11
  %453 = getelementptr inbounds nuw float, ptr addrspace(1) %437, i64 %370
  store float %452, ptr addrspace(1) %453, align 4, !tbaa !12
  %454 = extractelement <16 x float> %332, i64 12
  %455 = getelementptr inbounds nuw float, ptr addrspace(1) %437, i64 %373
  store float %454, ptr addrspace(1) %455, align 4, !tbaa !12
  %456 = getelementptr inbounds nuw float, ptr addrspace(1) %437, i64 %376
  %457 = shufflevector <16 x float> %332, <16 x float> poison, <2 x i32> <i32 13, i32 14>
  store <2 x float> %457, ptr addrspace(1) %456, align 4, !tbaa !12
  %458 = extractelement <16 x float> %332, i64 15
  %459 = getelementptr inbounds nuw float, ptr addrspace(1) %437, i64 %381
  store float %458, ptr addrspace(1) %459, align 4, !tbaa !12
  %460 = or disjoint i32 %337, 64
  %461 = mul i32 %460, %3
  %462 = add i32 %338, %461
  %463 = zext i32 %462 to i64
  %464 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %463
  %465 = getelementptr inbounds nuw float, ptr addrspace(1) %464, i64 %343
  %466 = shufflevector <16 x float> %331, <16 x float> poison, <2 x i32> <i32 0, i32 1>
  store <2 x float> %466, ptr addrspace(1) %465, align 4, !tbaa !12
  %467 = getelementptr inbounds nuw float, ptr addrspace(1) %464, i64 %347
  %468 = shufflevector <16 x float> %331, <16 x float> poison, <2 x i32> <i32 2, i32 3>
  store <2 x float> %468, ptr addrspace(1) %467, align 4, !tbaa !12
  %469 = extractelement <16 x float> %331, i64 4
  %470 = getelementptr inbounds nuw float, ptr addrspace(1) %464, i64 %351
  store float %469, ptr addrspace(1) %470, align 4, !tbaa !12
  %471 = getelementptr inbounds nuw float, ptr addrspace(1) %464, i64 %354
  %472 = shufflevector <16 x float> %331, <16 x float> poison, <2 x i32> <i32 5, i32 6>
  store <2 x float> %472, ptr addrspace(1) %471, align 4, !tbaa !12
  %473 = extractelement <16 x float> %331, i64 7
  %474 = getelementptr inbounds nuw float, ptr addrspace(1) %464, i64 %359
  store float %473, ptr addrspace(1) %474, align 4, !tbaa !12
  %475 = extractelement <16 x float> %331, i64 8
  %476 = getelementptr inbounds nuw float, ptr addrspace(1) %464, i64 %362
  store float %475, ptr addrspace(1) %476, align 4, !tbaa !12
  %477 = getelementptr inbounds nuw float, ptr addrspace(1) %464, i64 %365
  %478 = shufflevector <16 x float> %331, <16 x float> poison, <2 x i32> <i32 9, i32 10>
  store <2 x float> %478, ptr addrspace(1) %477, align 4, !tbaa !12
  %479 = extractelement <16 x float> %331, i64 11
  %480 = getelementptr inbounds nuw float, ptr addrspace(1) %464, i64 %370
  store float %479, ptr addrspace(1) %480, align 4, !tbaa !12
  %481 = extractelement <16 x float> %331, i64 12
  %482 = getelementptr inbounds nuw float, ptr addrspace(1) %464, i64 %373
  store float %481, ptr addrspace(1) %482, align 4, !tbaa !12
  %483 = getelementptr inbounds nuw float, ptr addrspace(1) %464, i64 %376
  %484 = shufflevector <16 x float> %331, <16 x float> poison, <2 x i32> <i32 13, i32 14>
  store <2 x float> %484, ptr addrspace(1) %483, align 4, !tbaa !12
  %485 = extractelement <16 x float> %331, i64 15
  %486 = getelementptr inbounds nuw float, ptr addrspace(1) %464, i64 %381
  store float %485, ptr addrspace(1) %486, align 4, !tbaa !12
  %487 = add i32 %462, 32
  %488 = zext i32 %487 to i64
  %489 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %488
  %490 = getelementptr inbounds nuw float, ptr addrspace(1) %489, i64 %343
  %491 = shufflevector <16 x float> %330, <16 x float> poison, <2 x i32> <i32 0, i32 1>
  store <2 x float> %491, ptr addrspace(1) %490, align 4, !tbaa !12
  %492 = getelementptr inbounds nuw float, ptr addrspace(1) %489, i64 %347
  %493 = shufflevector <16 x float> %330, <16 x float> poison, <2 x i32> <i32 2, i32 3>
  store <2 x float> %493, ptr addrspace(1) %492, align 4, !tbaa !12
  %494 = extractelement <16 x float> %330, i64 4
  %495 = getelementptr inbounds nuw float, ptr addrspace(1) %489, i64 %351
  store float %494, ptr addrspace(1) %495, align 4, !tbaa !12
  %496 = getelementptr inbounds nuw float, ptr addrspace(1) %489, i64 %354
  %497 = shufflevector <16 x float> %330, <16 x float> poison, <2 x i32> <i32 5, i32 6>
  store <2 x float> %497, ptr addrspace(1) %496, align 4, !tbaa !12
  %498 = extractelement <16 x float> %330, i64 7
  %499 = getelementptr inbounds nuw float, ptr addrspace(1) %489, i64 %359
  store float %498, ptr addrspace(1) %499, align 4, !tbaa !12
  %500 = extractelement <16 x float> %330, i64 8
  %501 = getelementptr inbounds nuw float, ptr addrspace(1) %489, i64 %362
  store float %500, ptr addrspace(1) %501, align 4, !tbaa !12
  %502 = getelementptr inbounds nuw float, ptr addrspace(1) %489, i64 %365
  %503 = shufflevector <16 x float> %330, <16 x float> poison, <2 x i32> <i32 9, i32 10>
  store <2 x float> %503, ptr addrspace(1) %502, align 4, !tbaa !12
  %504 = extractelement <16 x float> %330, i64 11
  %505 = getelementptr inbounds nuw float, ptr addrspace(1) %489, i64 %370
  store float %504, ptr addrspace(1) %505, align 4, !tbaa !12
  %506 = extractelement <16 x float> %330, i64 12
  %507 = getelementptr inbounds nuw float, ptr addrspace(1) %489, i64 %373
  store float %506, ptr addrspace(1) %507, align 4, !tbaa !12
  %508 = getelementptr inbounds nuw float, ptr addrspace(1) %489, i64 %376
  %509 = shufflevector <16 x float> %330, <16 x float> poison, <2 x i32> <i32 13, i32 14>
  store <2 x float> %509, ptr addrspace(1) %508, align 4, !tbaa !12
  %510 = extractelement <16 x float> %330, i64 15
  %511 = getelementptr inbounds nuw float, ptr addrspace(1) %489, i64 %381
  store float %510, ptr addrspace(1) %511, align 4, !tbaa !12
  %512 = or disjoint i32 %337, 96
  %513 = mul i32 %512, %3
  %514 = add i32 %338, %513
  %515 = zext i32 %514 to i64
  %516 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %515
  %517 = getelementptr inbounds nuw float, ptr addrspace(1) %516, i64 %343
  %518 = shufflevector <16 x float> %329, <16 x float> poison, <2 x i32> <i32 0, i32 1>
  store <2 x float> %518, ptr addrspace(1) %517, align 4, !tbaa !12
  %519 = getelementptr inbounds nuw float, ptr addrspace(1) %516, i64 %347
  %520 = shufflevector <16 x float> %329, <16 x float> poison, <2 x i32> <i32 2, i32 3>
  store <2 x float> %520, ptr addrspace(1) %519, align 4, !tbaa !12
  %521 = extractelement <16 x float> %329, i64 4
  %522 = getelementptr inbounds nuw float, ptr addrspace(1) %516, i64 %351
  store float %521, ptr addrspace(1) %522, align 4, !tbaa !12
  %523 = getelementptr inbounds nuw float, ptr addrspace(1) %516, i64 %354
  %524 = shufflevector <16 x float> %329, <16 x float> poison, <2 x i32> <i32 5, i32 6>
  store <2 x float> %524, ptr addrspace(1) %523, align 4, !tbaa !12
  %525 = extractelement <16 x float> %329, i64 7
  %526 = getelementptr inbounds nuw float, ptr addrspace(1) %516, i64 %359
  store float %525, ptr addrspace(1) %526, align 4, !tbaa !12
  %527 = extractelement <16 x float> %329, i64 8
  %528 = getelementptr inbounds nuw float, ptr addrspace(1) %516, i64 %362
  store float %527, ptr addrspace(1) %528, align 4, !tbaa !12
  %529 = getelementptr inbounds nuw float, ptr addrspace(1) %516, i64 %365
  %530 = shufflevector <16 x float> %329, <16 x float> poison, <2 x i32> <i32 9, i32 10>
  store <2 x float> %530, ptr addrspace(1) %529, align 4, !tbaa !12
  %531 = extractelement <16 x float> %329, i64 11
  %532 = getelementptr inbounds nuw float, ptr addrspace(1) %516, i64 %370
  store float %531, ptr addrspace(1) %532, align 4, !tbaa !12
  %533 = extractelement <16 x float> %329, i64 12
  %534 = getelementptr inbounds nuw float, ptr addrspace(1) %516, i64 %373
  store float %533, ptr addrspace(1) %534, align 4, !tbaa !12
  %535 = getelementptr inbounds nuw float, ptr addrspace(1) %516, i64 %376
  %536 = shufflevector <16 x float> %329, <16 x float> poison, <2 x i32> <i32 13, i32 14>
  store <2 x float> %536, ptr addrspace(1) %535, align 4, !tbaa !12
  %537 = extractelement <16 x float> %329, i64 15
  %538 = getelementptr inbounds nuw float, ptr addrspace(1) %516, i64 %381
  store float %537, ptr addrspace(1) %538, align 4, !tbaa !12
  %539 = add i32 %514, 32
  %540 = zext i32 %539 to i64
  %541 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %540
  %542 = getelementptr inbounds nuw float, ptr addrspace(1) %541, i64 %343
  %543 = shufflevector <16 x float> %328, <16 x float> poison, <2 x i32> <i32 0, i32 1>
  store <2 x float> %543, ptr addrspace(1) %542, align 4, !tbaa !12
  %544 = getelementptr inbounds nuw float, ptr addrspace(1) %541, i64 %347
  %545 = shufflevector <16 x float> %328, <16 x float> poison, <2 x i32> <i32 2, i32 3>
  store <2 x float> %545, ptr addrspace(1) %544, align 4, !tbaa !12
  %546 = extractelement <16 x float> %328, i64 4
  %547 = getelementptr inbounds nuw float, ptr addrspace(1) %541, i64 %351
  store float %546, ptr addrspace(1) %547, align 4, !tbaa !12
  %548 = getelementptr inbounds nuw float, ptr addrspace(1) %541, i64 %354
  %549 = shufflevector <16 x float> %328, <16 x float> poison, <2 x i32> <i32 5, i32 6>
  store <2 x float> %549, ptr addrspace(1) %548, align 4, !tbaa !12
  %550 = extractelement <16 x float> %328, i64 7
  %551 = getelementptr inbounds nuw float, ptr addrspace(1) %541, i64 %359
  store float %550, ptr addrspace(1) %551, align 4, !tbaa !12
  %552 = extractelement <16 x float> %328, i64 8
  %553 = getelementptr inbounds nuw float, ptr addrspace(1) %541, i64 %362
  store float %552, ptr addrspace(1) %553, align 4, !tbaa !12
  %554 = getelementptr inbounds nuw float, ptr addrspace(1) %541, i64 %365
  %555 = shufflevector <16 x float> %328, <16 x float> poison, <2 x i32> <i32 9, i32 10>
  store <2 x float> %555, ptr addrspace(1) %554, align 4, !tbaa !12
  %556 = extractelement <16 x float> %328, i64 11
  %557 = getelementptr inbounds nuw float, ptr addrspace(1) %541, i64 %370
  store float %556, ptr addrspace(1) %557, align 4, !tbaa !12
  %558 = extractelement <16 x float> %328, i64 12
  %559 = getelementptr inbounds nuw float, ptr addrspace(1) %541, i64 %373
  store float %558, ptr addrspace(1) %559, align 4, !tbaa !12
  %560 = getelementptr inbounds nuw float, ptr addrspace(1) %541, i64 %376
  %561 = shufflevector <16 x float> %328, <16 x float> poison, <2 x i32> <i32 13, i32 14>
  store <2 x float> %561, ptr addrspace(1) %560, align 4, !tbaa !12
  %562 = extractelement <16 x float> %328, i64 15
  %563 = getelementptr inbounds nuw float, ptr addrspace(1) %541, i64 %381
  store float %562, ptr addrspace(1) %563, align 4, !tbaa !12
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.y() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: convergent mustprogress nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #2

; Function Attrs: convergent mustprogress nocallback nocreateundeforpoison nofree nosync nounwind willreturn memory(none)
declare <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16(<4 x half>, <4 x half>, <16 x float>, i32 immarg, i32 immarg, i32 immarg) #3

attributes #0 = { convergent mustprogress nofree norecurse nounwind "amdgpu-agpr-alloc"="0" "amdgpu-flat-work-group-size"="256,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx942" "target-features"="+16-bit-insts,+atomic-buffer-global-pk-add-f16-insts,+atomic-ds-pk-add-16-insts,+atomic-fadd-rtn-insts,+atomic-flat-pk-add-16-insts,+atomic-fmin-fmax-global-f64,+atomic-global-pk-add-bf16-inst,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot2-insts,+dot3-insts,+dot4-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+fp8-conversion-insts,+fp8-insts,+gfx8-insts,+gfx9-insts,+gfx90a-insts,+gfx940-insts,+lerp-inst,+mai-insts,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize64,+xf32-insts" "uniform-work-group-size"="true" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent mustprogress nocallback nofree nounwind willreturn }
attributes #3 = { convergent mustprogress nocallback nocreateundeforpoison nofree nosync nounwind willreturn memory(none) }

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
!10 = distinct !{!10, !11}
!11 = !{!"llvm.loop.mustprogress"}
!12 = !{!13, !13, i64 0}
!13 = !{!"float", !7, i64 0}
