#include "voice/call_language.h"

namespace myna::voice {
namespace {

constexpr double kEstablishingEvidence = 1;

bool is_likely(const HeardLanguage& heard) { return heard.probability >= 0.7F && heard.seconds >= 0.7; }

bool is_clear(const HeardLanguage& heard) {
  return heard.seconds >= 1.5 && heard.probability >= (heard.seconds >= 4 ? 0.7F : 0.9F);
}

}  // namespace

bool CallLanguage::overrules(const HeardLanguage& heard) const {
  if (code_.empty() || heard.code.empty() || heard.code == code_) return false;
  return !is_clear(heard) && !(is_likely(heard) && heard.code == suspected_);
}

void CallLanguage::note(const HeardLanguage& turn) {
  if (turn.code.empty()) return;
  if (overrules(turn)) {
    suspected_ = is_likely(turn) ? turn.code : "";
    return;
  }
  suspected_.clear();
  evidence_[turn.code] += turn.probability * turn.seconds;
  if (!code_.empty() || evidence_[turn.code] >= kEstablishingEvidence) code_ = turn.code;
}

}  // namespace myna::voice
