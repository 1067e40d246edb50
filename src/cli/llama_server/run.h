#pragma once

#include <string>
#include <vector>

namespace myna::cli {

// Takes the arguments after the program's name, and returns the exit status.
int run_llama_server(const std::vector<std::string>& arguments);

}  // namespace myna::cli
