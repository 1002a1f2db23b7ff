# Made by build-engine. Run it on the target. Add -I and -L options in CPPFLAGS and LDFLAGS.
DEEPSTREAM ?= /opt/nvidia/deepstream/deepstream
CUDA ?= /usr/local/cuda
CXXFLAGS ?= -O3 -DNDEBUG

libbundle.so: $(wildcard *.cpp *.inc)
	$(CXX) -std=c++14 -shared -fPIC $(CXXFLAGS) $(CPPFLAGS) \
		-isystem "$(DEEPSTREAM)/sources/includes" -isystem "$(CUDA)/include" \
		$(filter %.cpp,$^) -o $@ -Wl,--no-undefined $(LDFLAGS) $(if $(filter load_plugins.cpp,$^),-lnvinfer -ldl)
