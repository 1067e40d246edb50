#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/model_role.h"
#include "hub/settings.h"

// What a user may call a model, in the order tried:
//   a file or folder that exists        but a folder with no config.json does not hide a short name
//   a short name                        base.en
//   a model in Ollama's store           llama3.2:1b
//   a Piper voice                       en_US-ljspeech-medium
//   owner/repo[@revision]               openai/whisper-base
//   owner/repo[@revision]:file          ggerganov/whisper.cpp:ggml-base.en.bin
//   owner/repo[@revision]:quantization  Qwen/Qwen3-0.6B-GGUF:Q8_0
//   owner/repo/file                     ggerganov/whisper.cpp/ggml-base.en.bin
namespace myna {

struct ShortName {
  std::string_view name;
  ModelRole kind;
  std::string_view stands_for;
};

std::span<const ShortName> short_names();

// The model's file or folder, downloaded if the cache lacks any of it. A cached model needs no request. A split
// GGUF gives its first part, a Piper voice its .onnx file, and a speech model in two GGUF files the talker's.
// A model that Myna cannot run in this role is refused before its weights are downloaded. LoRA adapters have the
// language role.
std::filesystem::path resolve_model(ModelRole kind, std::string_view name, const HubSettings& settings);

// As `resolve_model`, for a model that is to be inspected, tokenized with or converted. Its files tell its role, and
// one that Myna can read but not run is downloaded after a notice.
std::filesystem::path resolve_any_model(std::string_view name, const HubSettings& settings);

// Downloads a model as `resolve_any_model` does, or brings its cached copy up to date.
std::filesystem::path pull_model(std::string_view name, const HubSettings& settings);

struct CachedModel {
  std::string name;        // In full. The functions here accept it.
  std::string short_name;  // Empty if it has none.
  ModelRole kind = ModelRole::language;
  std::filesystem::path path;
  std::uintmax_t bytes = 0;
};

// The complete models in the cache that are in a format that Myna reads, sorted by name.
std::vector<CachedModel> cached_models(const HubSettings& settings);

// Deletes a repository, one revision or one file (with all its parts) from the cache, never a local path, and returns
// the bytes freed. Throws if it is not there.
std::uintmax_t remove_model(std::string_view name, const HubSettings& settings);

}  // namespace myna
