// Calling the C API from Python: the GIL, errors, callbacks, and handles that outlive neither close() nor the process.
#pragma once

#include <myna.h>
#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <string_view>

namespace myna::python {

namespace nb = nanobind;

// Raises the class `name` of myna._errors.
[[noreturn]] void fail(const char* name, std::string_view message);

// Bytes that are not UTF-8, as in a file's name, become U+FFFD.
nb::object to_text(std::string_view text);

// Runs `function` without the GIL, and raises its failure.
void call(const std::function<myna_status()>& function);

// The same for a long call, which reports to `on_progress` (or None) and ends when that or a signal handler raises.
void call(nb::handle on_progress, const std::function<myna_status(const myna_callbacks*)>& function);

// A call holds a copy of the pointer, so that another thread's close() frees nothing under it. The last copy must be
// dropped with the GIL.
std::shared_ptr<myna_model> own(myna_model* model);
std::shared_ptr<myna_job> own(myna_job* job);

// Whether this process made the handle. One that fork() copied has no threads behind it.
bool is_ours(const void* handle);

// Sees to the handles that are open at a fork and at the interpreter's exit.
void watch_process();

}  // namespace myna::python
