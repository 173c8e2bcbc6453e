# Builds the example twice: as one program, and as a program that calls a shared library.
# Without optimisation, so that the compiler keeps every call.
OUT ?= .
CXXFLAGS ?= -O0 -g -Wall -Wextra

all: $(OUT)/fibonacci $(OUT)/fibonacci-lib

$(OUT)/fibonacci: main.cpp fibonacci.cpp fibonacci.h | $(OUT)
	$(CXX) $(CXXFLAGS) -o $@ main.cpp fibonacci.cpp

$(OUT)/libfibonacci.so: fibonacci.cpp fibonacci.h | $(OUT)
	$(CXX) $(CXXFLAGS) -shared -fPIC -o $@ fibonacci.cpp

$(OUT)/fibonacci-lib: main.cpp $(OUT)/libfibonacci.so
	$(CXX) $(CXXFLAGS) -o $@ main.cpp -L$(OUT) -lfibonacci -Wl,-rpath,'$$ORIGIN'

$(OUT):
	mkdir -p $@
