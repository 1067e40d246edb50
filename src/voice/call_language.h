#pragma once

#include <map>
#include <string>

namespace myna::voice {

// What a recogniser made of some speech's language, on its own.
struct HeardLanguage {
  std::string code;  // Empty if there was no speech.
  float probability = 0;
  double seconds = 0;  // Of speech.
};

// The language of a call in which none was named. A word or two can sound like any language, so the call's holds until
// a turn is clearly in another, or two in a row seem to be.
class CallLanguage {
 public:
  const std::string& code() const { return code_; }  // Empty until there is enough evidence.

  bool overrules(const HeardLanguage& heard) const;  // The speech should be transcribed again, in the call's language.
  void note(const HeardLanguage& turn);

 private:
  std::string code_;
  std::map<std::string, double> evidence_;  // Seconds times their probability, while there is no code.
  std::string suspected_;                   // The last turn's, if it was likely but overruled.
};

}  // namespace myna::voice
