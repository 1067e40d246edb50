#include "tts/voice_store.h"

#include <algorithm>

#include "core/environment.h"
#include "core/error.h"
#include "text/utf8.h"
#include "tts/voice_file.h"

namespace myna {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLongestName = 200;  // Bytes. A file's name has 255.

// The extension makes even ".." an ordinary file.
bool is_allowed(std::string_view name) {
  const auto is_forbidden = [](char32_t c) { return c == '/' || c < ' ' || (c >= 0x7F && c < 0xA0); };
  return !name.empty() && name.size() <= kLongestName && is_valid_utf8(name) && trim(name) == name &&
         std::ranges::none_of(code_points(name), is_forbidden);
}

}  // namespace

fs::path VoiceStore::default_folder() {
  const fs::path data = path_variable({"XDG_DATA_HOME"}, {});
  return path_variable({"MYNA_VOICES"}, (data.is_absolute() ? data : home_folder() / ".local/share") / "myna/voices");
}

std::vector<std::string> VoiceStore::names() const {
  std::vector<std::string> names;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, absent)) {
    std::string name = entry.path().filename();
    if (!name.ends_with(kVoiceExtension)) continue;
    name.resize(name.size() - kVoiceExtension.size());
    if (contains(name)) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

bool VoiceStore::contains(std::string_view name) const {
  std::error_code absent;
  return is_allowed(name) && fs::is_regular_file(path_of(name), absent);
}

fs::path VoiceStore::path_of(std::string_view name) const {
  require(is_allowed(name), "expected a voice's name: one line of up to {} bytes, with no slash and no space at an end",
          kLongestName);
  return folder_ / fmt::format("{}{}", name, kVoiceExtension);
}

ClonedVoice VoiceStore::load(std::string_view name) const {
  const fs::path path = path_of(name);
  require(contains(name), "there is no saved voice \"{}\"", name);
  return read_voice_file(path);
}

void VoiceStore::save(std::string_view name, const ClonedVoice& voice) const {
  const fs::path path = path_of(name);
  std::error_code cause;
  // Whoever reads these files can speak as their owners.
  if (fs::create_directories(folder_, cause)) fs::permissions(folder_, fs::perms::owner_all, cause);
  require(fs::is_directory(folder_), "cannot make the folder {}: {}", folder_.string(), cause.message());
  write_voice_file(path, voice);
}

void VoiceStore::remove(std::string_view name) const {
  const fs::path path = path_of(name);
  require(contains(name), "there is no saved voice \"{}\"", name);
  std::error_code cause;
  fs::remove(path, cause);
  require(!cause, "cannot remove {}: {}", path.string(), cause.message());
}

}  // namespace myna
