# Compiles the CUDA kernels to an image that the core embeds. Nothing from the toolkit is linked.
set(L1DENSITY_CUDA_ARCHITECTURES 75 80 90 CACHE STRING
    "Compute capabilities with machine code; newer GPUs compile the last one's PTX at first use")

if(NOT L1DENSITY_CUDA)
  return()
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  find_program(L1DENSITY_NVCC nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()

# An nvcc that is too old, or that rejects the host's compiler, must not break the default build.
set(probe_status 1)
set(probe_output "nvcc was not found, or this is not Linux")
if(L1DENSITY_NVCC)
  file(WRITE ${PROJECT_BINARY_DIR}/probe.cu [[
#include <cuda.h>
#include <ranges>
#include <variant>
static_assert(CUDA_VERSION >= 13000, "CUDA 13 or newer is required");
]])
  execute_process(COMMAND ${L1DENSITY_NVCC} --ptx -std=c++20 -MD -MF probe.d probe.cu
                  WORKING_DIRECTORY ${PROJECT_BINARY_DIR} RESULT_VARIABLE probe_status
                  OUTPUT_VARIABLE probe_output ERROR_VARIABLE probe_output)
endif()
if(NOT probe_status EQUAL 0)
  if(NOT L1DENSITY_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "L1DENSITY_CUDA is ON, but CUDA is unusable: ${probe_output}")
  endif()
  message(STATUS "l1density: building without CUDA: ${probe_output}")
  return()
endif()
file(READ ${PROJECT_BINARY_DIR}/probe.d probe_dependencies)
string(REGEX MATCH "([^ ]+)/cuda\\.h" cuda_header "${probe_dependencies}")
set(cuda_include_directory ${CMAKE_MATCH_1})

set(kernel_source ${PROJECT_SOURCE_DIR}/cpp/src/cuda/kernels/entry_points.cu)
set(kernel_image ${PROJECT_BINARY_DIR}/kernels.fatbin)
set(code_options)
foreach(architecture IN LISTS L1DENSITY_CUDA_ARCHITECTURES)
  list(APPEND code_options -gencode=arch=compute_${architecture},code=sm_${architecture})
endforeach()
list(GET L1DENSITY_CUDA_ARCHITECTURES -1 newest)
list(APPEND code_options -gencode=arch=compute_${newest},code=compute_${newest})

# Fused products would make equal densities differ. Warning 1675 is about `#pragma GCC unroll`.
add_custom_command(
  OUTPUT ${kernel_image}
  COMMAND ${L1DENSITY_NVCC} --fatbin -std=c++20 --expt-relaxed-constexpr --fmad=false
          --diag-suppress=1675 -Xfatbin=-compress-all --threads=0 ${code_options}
          $<$<BOOL:${L1DENSITY_WERROR}>:--Werror=all-warnings>
          -I${PROJECT_SOURCE_DIR}/cpp/include -I${PROJECT_SOURCE_DIR}/cpp/src
          -MD -MF ${kernel_image}.d ${kernel_source} -o ${kernel_image}
  DEPENDS ${kernel_source}
  DEPFILE ${kernel_image}.d
  COMMAND_EXPAND_LISTS VERBATIM)
target_sources(l1density_core PRIVATE ${kernel_image})
set_source_files_properties(cpp/src/cuda/driver.cpp PROPERTIES
                            COMPILE_DEFINITIONS "L1DENSITY_KERNEL_IMAGE=\"${kernel_image}\""
                            COMPILE_OPTIONS -isystem${cuda_include_directory} OBJECT_DEPENDS ${kernel_image})
target_link_libraries(l1density_core PUBLIC ${CMAKE_DL_LIBS})
