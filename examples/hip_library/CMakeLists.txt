cmake_minimum_required(VERSION 3.21)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
set(CMAKE_HIP_ARCHITECTURES gfx90a gfx942 CACHE STRING "")
project(scores LANGUAGES HIP)

set(CMAKE_HIP_COMPILER_LAUNCHER wavesched cc)  # Without this line, it is an ordinary build.

add_library(scores SHARED scores.hip)
