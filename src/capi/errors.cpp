#include "capi/errors.h"

#include <algorithm>
#include <array>
#include <new>
#include <string_view>

#include "asr/align/script.h"
#include "core/out_of_memory.h"
#include "ops/device.h"
#include "runtime/audio_input.h"
#include "runtime/jobs/refusal.h"
#include "runtime/runtime.h"
#include "text/options/option.h"
#include "text/utf8.h"

namespace myna::capi {
namespace {

thread_local std::array<char, 2048> last_error{};  // Reporting a lack of memory must need none.

struct Diagnosis {
  myna_status status;
  const char* message;  // Valid while the exception is being handled.
};

Diagnosis diagnose(myna_status otherwise) noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return {failure.status, failure.what()};
  } catch (const OptionError& error) {
    return {MYNA_ERROR_ARGUMENT, error.what()};
  } catch (const Refusal& refusal) {
    return {MYNA_ERROR_ARGUMENT, refusal.what()};
  } catch (const PromptTooLong& error) {
    return {MYNA_ERROR_ARGUMENT, error.what()};
  } catch (const ScriptMismatch& error) {
    return {MYNA_ERROR_ARGUMENT, error.what()};

  } catch (const ModelUnavailable& error) {
    return {MYNA_ERROR_MODEL, error.what()};
  } catch (const AudioError& error) {
    return {MYNA_ERROR_AUDIO, error.what()};
  } catch (const OutOfDeviceMemory& error) {
    return {MYNA_ERROR_MEMORY, error.what()};
  } catch (const DeviceLost& error) {
    return {MYNA_ERROR_DEVICE, error.what()};
  } catch (const OutOfMemory& error) {
    return {MYNA_ERROR_MEMORY, error.what()};
  } catch (const std::bad_alloc&) {
    return {MYNA_ERROR_MEMORY, "out of memory"};
  } catch (const std::exception& error) {
    return {otherwise, error.what()};
  } catch (...) {
    return {MYNA_ERROR_FAILED, "an exception of an unknown type was thrown"};
  }
}

}  // namespace

void rethrow_as(myna_status status) {
  const Diagnosis diagnosis = diagnose(status);
  throw Failure(diagnosis.status, diagnosis.message);
}

myna_status report_exception() noexcept {
  const Diagnosis diagnosis = diagnose(MYNA_ERROR_FAILED);
  std::string_view line = std::string_view(diagnosis.message).substr(0, last_error.size() - 1);
  line = line.substr(0, complete_prefix_length(line));
  const auto is_control = [](unsigned char letter) { return letter < ' '; };
  *std::ranges::replace_copy_if(line, last_error.begin(), is_control, ' ').out = '\0';
  return diagnosis.status;
}

}  // namespace myna::capi

const char* myna_last_error() { return myna::capi::last_error.data(); }
