#include "target.h"
#include "text/sampling/sampling_options.h"

namespace myna::fuzz {

// An input is names and values in turn. The sampling's table has most kinds of rule.
void try_input(std::string_view input) {
  SamplingOptions sampling;
  const Options options = bind_options(sampling, kSamplingFields);
  while (!input.empty()) {
    const std::string_view name = take_part(input);
    const std::string_view value = take_part(input);
    succeeds([&] { options.at(name).set(value); });
    const std::optional<double> seconds = rule::Seconds().parse(value);
    check(!seconds || rule::Seconds().allows(*seconds), "a time that is read is in range");
  }
  check(succeeds([&] { sampling.validate(); }), "whatever an option accepts is valid");
}

}  // namespace myna::fuzz
