#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/runtime.h"
#include "server/field.h"

namespace myna::server::wyoming {

// The transcription models and the voices on offer. Home Assistant asks for them again and again, and waits only five
// seconds, so they are listed once.
class Services {
 public:
  // Loads each of the models, to learn its languages. It uses their Ops, so no job may be running.
  explicit Services(Runtime& runtime);

  const Json& info() const { return info_; }  // The answer to `describe`.

  // The first that knows the language, if there is one. With no such model it is the default, which will say so.
  std::string model_for(const std::vector<std::string>& languages) const;

  Voice voice(const Field& wanted) const;  // By its name and speaker, or else by its language.

 private:
  struct Offer {
    std::string name;
    std::string model, preset;
    std::vector<std::string> languages;  // ISO 639 codes.
  };

  void offer_voices(const std::string& alias);
  static Json describe(const std::vector<Offer>& offers);
  static const Offer* first_with(const std::vector<Offer>& offers, std::string_view language);  // May be null.

  Runtime& runtime_;
  std::vector<Offer> recognizers_, voices_;
  Json info_;
};

}  // namespace myna::server::wyoming
