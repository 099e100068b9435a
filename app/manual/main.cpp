#include "app/manual/manual.h"

#include <fstream>
#include <iostream>
#include <map>

int main(int count, char** arguments) {
    using namespace cairn::cli;
    const std::map<std::string, std::string (*)(const ProgramHelp&)> writers{
        {"man", manPage}, {"bash", bashCompletion}, {"zsh", zshCompletion}, {"fish", fishCompletion}};
    if (count != 3 || !writers.contains(arguments[1])) {
        std::cerr << "Usage: write_manual man|bash|zsh|fish FILE\n";
        return 2;
    }
    std::ofstream file(arguments[2]);
    file << writers.at(arguments[1])(commandLineHelp()) << std::flush;
    return file ? 0 : 1;
}
