#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "hub/address.h"

// What the names of speech models and their files say about them.
namespace myna {

// Where a voice called LANGUAGE_REGION-NAME-QUALITY lies. Nothing for a name of another form.
std::optional<Address> piper_address(std::string_view name);

// The reverse. Empty for any other address.
std::string piper_name(const Address& address);

// Kokoro's repository holds the network, and a small file for each voice.
inline constexpr std::string_view kKokoroRepository = "onnx-community/Kokoro-82M-v1.0-ONNX";
inline constexpr std::string_view kKokoroModelType = "style_text_to_speech_2";
inline constexpr const char* kKokoroFile = "onnx/model.onnx";
std::string kokoro_voice_address(std::string_view voice);
bool is_kokoro_voice(std::string_view file);

// Qwen3-TTS's ports keep a model in two GGUF files: the talker, and the codec, which they call a tokenizer.
bool is_talker_gguf(std::string_view file);
bool is_codec_gguf(std::string_view file);

// The most exact codec in the talker's folder, since its rounding is heard directly. Empty if there is none.
std::string codec_beside(std::span<const std::string> files, const std::string& talker);

}  // namespace myna
