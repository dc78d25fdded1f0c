// Memory checks, which reject an oversized allocation before the operating system kills the
// process.
#pragma once

#include <memory>
#include <new>
#include <string>
#include <string_view>

namespace l1density {

/// Thrown if a result would exceed the available memory. The message gives the size and a remedy.
class OutOfRoom : public std::bad_alloc {
public:
    explicit OutOfRoom(const std::string& message)
        : message_(std::make_shared<const std::string>(message)) {}

    [[nodiscard]] const char* what() const noexcept override { return message_->c_str(); }

private:
    std::shared_ptr<const std::string> message_;  // An exception must copy without throwing.
};

/// Returns the minimum of the free bytes on the machine, in the cgroup and under `RLIMIT_AS`.
double get_available_memory();

/// Throws `OutOfRoom` if `bytes` exceeds the available memory. The message names the allocation by
/// `description` and ends with `remedy`.
void check_memory(double bytes, std::string_view description, std::string_view remedy);

}  // namespace l1density
