HIPCXX ?= hipcc
HIPFLAGS += -O3 -fPIC --offload-arch=gfx90a --offload-arch=gfx942
LDLIBS += -lamdhip64

HIPCXX := wavesched cc $(HIPCXX)  # Without this line, it is an ordinary build.

libscores.so: scores.o
	$(HIPCXX) -shared $(LDFLAGS) $^ $(LDLIBS) -o $@

%.o: %.hip
	$(HIPCXX) $(HIPFLAGS) -MMD -c $< -o $@

-include scores.d
