// The GPUs that `Execution::device` can select.
#pragma once

#include <stdexcept>

namespace l1density {

/// Thrown if a GPU is unavailable or fails. The message names the cause.
class DeviceError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Returns the number of CUDA GPUs, which is 0 without a driver or in a build without CUDA. It
/// initializes the driver, so a process that is forked later cannot use a GPU.
int count_gpus();

}  // namespace l1density
