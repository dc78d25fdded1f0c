cmake_minimum_required(VERSION 3.24...4.5)
project(choose_bandwidth LANGUAGES CXX)

# Use the installed package if l1density_DIR points to one; otherwise build the enclosing source.
find_package(l1density 0.3 QUIET)
if(NOT l1density_FOUND)
  add_subdirectory(../.. l1density)
endif()

add_executable(choose_bandwidth choose_bandwidth.cpp)
target_link_libraries(choose_bandwidth PRIVATE l1density::core)
