#pragma once

#include "core/error.h"
#include "llm/chat/prompt.h"
#include "ops/device.h"

namespace myna {

// A job did not begin, because of what it was asked: an option out of range, or one that does not suit its model.
class Refusal : public Error {
 public:
  using Error::Error;
};

// `open` gives a job's options to its pipeline. Errors that fronts report in a way of their own pass through.
template <class Open>
void open_or_refuse(const Open& open) {
  try {
    open();
  } catch (const OutOfDeviceMemory&) {
    throw;
  } catch (const PromptTooLong&) {
    throw;
  } catch (const Error& error) {
    throw Refusal(error.what());
  }
}

}  // namespace myna
