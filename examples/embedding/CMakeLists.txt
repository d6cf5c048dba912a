# cmake -S . -B build -Dpvjit_DIR=<site-packages>/pvjit/lib/cmake/pvjit && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(pvjit-embedding LANGUAGES CXX)

find_package(pvjit REQUIRED)
add_executable(host host.cpp)
target_link_libraries(host PRIVATE pvjit::pvjit)
