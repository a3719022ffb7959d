# An ordinary build of device code, which needs only clang. To optimize what it builds:
#   make HIPCXX="wavesched cc clang-22"
HIPCXX ?= clang-22
HIPFLAGS += -O3 --offload-arch=gfx942 --offload-device-only --no-gpu-bundle-output -nogpulib -nogpuinc

all: attention.hsaco gemm.hsaco gemm_pipelined.hsaco

%.hsaco: %.hip kernel.h
	$(HIPCXX) -x hip $(HIPFLAGS) -c $< -o $@
