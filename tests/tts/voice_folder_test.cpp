#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "core/environment.h"
#include "tts/voice_store.h"

namespace myna::test {
namespace {

[[noreturn]] void print_folders_without_a_home() {
  for (const char* name : {"HOME", "XDG_DATA_HOME", "MYNA_VOICES"}) unsetenv(name);
  std::cerr << VoiceStore::default_folder().lexically_relative(home_folder()).string();
  setenv("MYNA_VOICES", "~/voices", 1);
  std::cerr << " and " << VoiceStore::default_folder().lexically_relative(home_folder()).string();
  std::_Exit(0);
}

// In a child, whose environment may be changed.
TEST(VoiceFolder, DoesNotDependOnTheWorkingDirectory) {
  EXPECT_EXIT(print_folders_without_a_home(), testing::ExitedWithCode(0), "^\\.local/share/myna/voices and voices$");
}

}  // namespace
}  // namespace myna::test
