#include "tts/phonemes/espeak.h"

#include <algorithm>
#include <clocale>
#include <mutex>

#include "core/error.h"
#include "core/platform/libraries.h"
#include "core/shared_library.h"
#include "formats/excerpt.h"
#include "text/utf8.h"
#include "tts/phonemes/stand_ins.h"
#include "tts/reading/rules.h"

namespace myna::espeak {
namespace {

SharedLibrary open_library() {
  try {
    return SharedLibrary(library_file_name("espeak-ng", 1));
  } catch (const Error& error) {
    fail("Piper and Kokoro need espeak-ng (the package libespeak-ng1 on Debian and Ubuntu): {}", error.what());
  }
}

// espeak-ng takes a voice's name for a path, and copies it into 40 bytes.
bool is_plain_name(std::string_view name) {
  const auto allowed = [](unsigned char letter) { return std::isalnum(letter) || letter == '-' || letter == '_'; };
  return !name.empty() && name.size() < 40 && std::ranges::all_of(name, allowed);
}

// To espeak-ng, control characters start commands or end the text. Its SSML and [[phonemes]] are off by default.
std::string without_controls(std::string_view text) {
  std::string plain = valid_utf8(text);
  std::ranges::replace_if(plain, [](unsigned char byte) { return byte < ' ' && byte != '\n'; }, ' ');
  return plain;
}

// espeak-ng 1.51 joins the letters of "a.b.c." in a fixed buffer, and aborts when it overflows. A blank line now
// and then prevents that. Sentences do not come near the limit, since the synthesizer passes one at a time.
std::string with_dotted_runs_broken(std::string_view text) {
  constexpr int kMaxDots = 24;
  std::string broken;
  for (int dots = 0; const char byte : text) {
    broken += byte;
    if (byte == '.' && ++dots % kMaxDots == 0) broken += "\n\n";
  }
  return broken;
}

// espeak-ng marks a foreign word's language, as in "(en)wˈiːkɛnd(fr)".
std::string without_language_marks(std::string_view ipa) {
  std::string kept;
  bool inside = false;
  for (const char character : ipa) {
    if (character == '(') inside = true;
    if (!inside) kept += character;
    if (character == ')') inside = false;
  }
  return kept;
}

// espeak-ng takes the A of "plan A is" and of "A B C" for the article, unless a hyphen follows it.
std::string with_letter_a_marked(const std::string& text) {
  static const reading::Rules rules(
      {}, {{R"((?:\p{Ll} |\b\p{Lu} )\KA(?= \p{Ll}| \p{Lu}\b)|\bA(?= \p{Lu}\b(?![-']))|\bA(?= (?:plus|minus|and|or)\b))",
            "A-"}});
  return rules.apply(text);
}

// Gives this thread the locale that espeak-ng expects, while it lives.
class Utf8Locale {
 public:
  Utf8Locale() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    before_ = uselocale(utf8);
  }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { uselocale(before_); }

 private:
  locale_t before_;
};

// The library's state is global, so there is one of these. Its functions are declared here because its headers are GPL.
class Espeak {
 public:
  // Unlike espeak_Initialize, these two open no audio device.
  Espeak() {
    library_.function<void(const char* folder)>("espeak_ng_InitializePath")(nullptr);
    const std::string locale = std::setlocale(LC_CTYPE, nullptr);
    const int status = library_.function<int(void* error_context)>("espeak_ng_Initialize")(nullptr);
    std::setlocale(LC_CTYPE, locale.c_str());  // It set the whole process's, which may not be Myna's own.
    require(status == 0,
            "espeak-ng cannot read its data: install espeak-ng-data, or name its folder in ESPEAK_DATA_PATH");
  }

  void choose(const std::string& voice) {
    if (!voice.empty() && voice == voice_) return;
    voice_.clear();
    require(is_plain_name(voice) && set_voice_(voice.c_str()) == 0, "espeak-ng has no voice {}", excerpt(voice));
    voice_ = voice;
  }

  std::vector<Clause> read(const std::string& text, char tie) const {
    constexpr int kUtf8 = 1;
    constexpr int kIpa = 2;
    constexpr int kTied = 0x80;  // The tie itself is in the next byte.
    const int phoneme_mode = tie == '\0' ? kIpa : kIpa | kTied | tie << 8;
    std::vector<Clause> clauses;
    std::u32string ahead;  // To find a clause's end, espeak-ng reads one character of the next.
    for (const void* rest = text.c_str(); rest != nullptr;) {
      const auto* start = static_cast<const char*>(rest);
      const char* ipa = next_clause_(&rest, kUtf8, phoneme_mode);
      require(ipa != nullptr, "espeak-ng cannot read the text {}", excerpt(text));
      const char* end = rest != nullptr ? static_cast<const char*>(rest) : text.c_str() + text.size();
      const std::u32string seen = ahead + code_points({start, end});
      const std::size_t length = rest != nullptr && !seen.empty() ? seen.size() - 1 : seen.size();
      clauses.push_back({seen.substr(0, length), without_language_marks(ipa)});
      ahead = seen.substr(length);
    }
    return clauses;
  }

 private:
  using SetVoice = int(const char* name);
  using NextClause = const char*(const void** text, int text_mode, int phoneme_mode);

  SharedLibrary library_ = open_library();
  SetVoice* set_voice_ = library_.function<SetVoice>("espeak_ng_SetVoiceByName");
  NextClause* next_clause_ = library_.function<NextClause>("espeak_TextToPhonemes");
  std::string voice_;
};

}  // namespace

std::vector<Clause> pronounce(const std::string& voice, std::string_view text, char tie) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const Utf8Locale locale;
  static Espeak espeak;
  espeak.choose(voice);
  return read_with_stand_ins(without_controls(text), tie, [&](const std::string& plain) {
    return espeak.read(with_dotted_runs_broken(voice.starts_with("en") ? with_letter_a_marked(plain) : plain), tie);
  });
}

}  // namespace myna::espeak
