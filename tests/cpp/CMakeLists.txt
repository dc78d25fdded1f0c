cmake_minimum_required(VERSION 3.24...4.5)
project(l1density_tests LANGUAGES CXX)

add_subdirectory(../.. l1density)
file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(core_tests ${test_sources})
target_include_directories(core_tests PRIVATE ../../cpp/src)
target_link_libraries(core_tests PRIVATE l1density::core)

# Without optimization, parsing these headers takes most of the build time.
foreach(target l1density_core core_tests)
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <cmath> <functional> <memory>
                            <mutex> <numeric> <ranges> <span> <stdexcept> <string> <variant>
                            <vector>)
endforeach()
