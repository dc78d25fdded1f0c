cmake_minimum_required(VERSION 3.24...4.5)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(l1density VERSION ${version} LANGUAGES CXX)

option(L1DENSITY_WERROR "Treat warnings as errors" OFF)
set(L1DENSITY_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO if nvcc is found")
option(L1DENSITY_INSTALL "Install the core, its headers and its package" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(Threads REQUIRED)

function(l1density_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Without fused multiply-adds, every instruction set rounds alike.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno -Wall -Wextra
                         -Wpedantic -Wshadow $<$<BOOL:${L1DENSITY_WERROR}>:-Werror>)
  # No link-time optimisation: it could mix instruction sets, and ties the archive to one compiler.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF
                        CXX_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/src/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/kernels/kernels\\.cpp$")
add_library(l1density_core STATIC ${core_sources})
add_library(l1density::core ALIAS l1density_core)
l1density_configure(l1density_core)
target_include_directories(l1density_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
                           PRIVATE cpp/src)
target_link_libraries(l1density_core PUBLIC Threads::Threads)

# Compiles the kernels with the given flags, which must be those that dispatch.cpp tests for.
function(l1density_add_kernels name)
  set(target l1density_${name})
  add_library(${target} OBJECT cpp/src/kernels/kernels.cpp)
  l1density_configure(${target})
  target_include_directories(${target} PRIVATE cpp/src)
  target_compile_definitions(${target} PRIVATE L1DENSITY_KERNEL_TABLE=${name}_kernels)
  target_compile_options(${target} PRIVATE ${ARGN})
  target_sources(l1density_core PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" L1DENSITY_X86_64)
l1density_add_kernels(baseline)
if(L1DENSITY_X86_64)
  l1density_add_kernels(avx2 -mavx2 -mfma)
  l1density_add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mfma)
endif()

include(cpp/cuda.cmake)

if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  find_package(Python 3.15 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 3 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  l1density_configure(_core)
  # Nearly all of a binding file's compile time goes to pybind11's headers.
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(_core PRIVATE cpp/src)
  target_link_libraries(_core PRIVATE l1density::core)
  install(TARGETS _core DESTINATION l1density)
  set(CMAKE_INSTALL_LIBDIR l1density/lib)
  set(CMAKE_INSTALL_INCLUDEDIR l1density/include)
endif()

if(L1DENSITY_INSTALL)
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/l1density)
  set_target_properties(l1density_core PROPERTIES EXPORT_NAME core)
  install(TARGETS l1density_core EXPORT targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY cpp/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT targets NAMESPACE l1density:: FILE l1densityTargets.cmake
          DESTINATION ${package_directory})
  write_basic_package_version_file(l1densityConfigVersion.cmake COMPATIBILITY SameMinorVersion)
  install(FILES cpp/l1densityConfig.cmake ${PROJECT_BINARY_DIR}/l1densityConfigVersion.cmake
          DESTINATION ${package_directory})
endif()
