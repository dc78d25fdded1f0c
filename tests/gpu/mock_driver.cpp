// A mock of libcuda.so.1 for the checks that precede any work on a GPU. Environment variables set
// its answers.
#include <cstdlib>

namespace {

int read_setting(const char* name, int default_value) {
    const char* const text = std::getenv(name);
    return text == nullptr ? default_value : static_cast<int>(std::strtol(text, nullptr, 10));
}

template <class T>
int write_result(T* target, T value) {
    *target = value;
    return 0;
}

}  // namespace

extern "C" {

int cuInit(unsigned /*flags*/) { return read_setting("MOCK_INIT_STATUS", 0); }
int cuGetErrorString(int /*status*/, const char** text) { return write_result(text, "mock error"); }
int cuDeviceGetCount(int* count) { return write_result(count, 1); }
int cuDeviceGet(int* device, int index) { return write_result(device, index); }

int cuDriverGetVersion(int* version) {
    return write_result(version, read_setting("MOCK_VERSION", 99000));
}

int cuDeviceGetAttribute(int* value, int /*attribute*/, int /*device*/) {
    return write_result(value, read_setting("MOCK_ATTRIBUTE", 9));
}
}
