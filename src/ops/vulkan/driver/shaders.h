#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string_view>

namespace myna::vulkan {

using ShaderCode = std::span<const std::uint32_t>;

// The SPIR-V of each file shaders/*/NAME.comp, by its name. The build writes this function.
const std::map<std::string_view, ShaderCode>& shader_codes();

// It changes whenever a shader does.
inline std::size_t shaders_digest() {
  std::size_t digest = 0;
  for (const auto& [name, code] : shader_codes())
    digest ^= std::hash<std::string_view>()({reinterpret_cast<const char*>(code.data()), code.size_bytes()});
  return digest;
}

// It is empty if the build's glslc was too old for that shader.
inline ShaderCode shader_code(std::string_view name) {
  const auto found = shader_codes().find(name);
  return found == shader_codes().end() ? ShaderCode() : found->second;
}

}  // namespace myna::vulkan
