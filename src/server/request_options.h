#pragma once

#include <array>
#include <span>
#include <string_view>

#include "server/field.h"
#include "text/options/option.h"

namespace myna::server {

// How a protocol differs from an option's own name, unit or way of saying "none".
struct Spelling {
  // The numbers from -1 to `up_to` stand for the value `means`, or for the default if that is empty.
  struct Sentinel {
    int up_to = -1;
    const char* means = nullptr;
  };

  const char* field;
  std::string_view option;  // Empty if the field is not the option of its name, but the route's own business.
  Sentinel sentinel;
  bool is_in_milliseconds = false;
};

// What an upload and a Realtime session both call the hints. One language takes the place of a shortlist.
inline constexpr auto kHintSpellings =
    std::to_array<Spelling>({{"languages", "language"}, {"language", "language"}, {"keywords", "hotwords"}});

// Sets each option from the field of its own name, and then from the fields that `spellings` names, in order. A bad
// value throws an ApiError that names its field.
void read_options(const Field& fields, const Options& options, std::span<const Spelling> spellings = {});

}  // namespace myna::server
