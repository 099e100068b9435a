#include "app/cli/terminal.h"

#include "core/base/display.h"
#include "core/base/error.h"
#include "core/base/secrets.h"
#include "core/base/unicode.h"
#include "core/storage/local/pager.h"
#include "core/storage/local/process.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace cairn::cli {
namespace {

using Clock = std::chrono::steady_clock;

class ProgressBar {
public:
    void draw(Progress progress) {
        const std::lock_guard lock(mutex_);
        if (!onTerminal_ || progress.total == 0 || Clock::now() < nextDraw_)
            return;
        constexpr std::size_t width = 30;
        const double fraction = std::min(1.0, static_cast<double>(progress.done) / static_cast<double>(progress.total));
        const auto filled = static_cast<std::size_t>(fraction * width);
        const std::string bar = fmt::format("\r[{}{}] {:3.0f}%", std::string(filled, '#'),
                                            std::string(width - filled, ' '), 100 * fraction);
        // `fmt::print` would throw once the terminal has hung up.
        std::fputs(bar.c_str(), stderr);
        isVisible_ = true;
        nextDraw_ = Clock::now() + std::chrono::milliseconds(100);
    }

    void erase() {
        const std::lock_guard lock(mutex_);
        if (isVisible_)
            std::fputs("\r\033[K", stderr);
        isVisible_ = false;
    }

private:
    std::mutex mutex_;
    bool onTerminal_ = isTerminal(Stream::Errors);
    bool isVisible_ = false;
    Clock::time_point nextDraw_ = Clock::now() + std::chrono::milliseconds(300);
};

ProgressBar& progressBar() {
    static ProgressBar bar;
    return bar;
}

/// Output that waits to be paged. Warnings would scroll away behind the pager, so they wait until it has gone.
struct HeldOutput {
    std::string pager; ///< Empty while nothing is held back.
    std::stop_token stop;
    std::string text;
    std::string complaints;
};

HeldOutput& held() {
    static HeldOutput output;
    return output;
}

bool overflowsScreen(std::string_view text) {
    constexpr std::size_t usualRows = 24;
    const std::size_t rows = terminalSize().rows > 0 ? terminalSize().rows : usualRows;
    // The shell's prompt takes the last row.
    return static_cast<std::size_t>(std::ranges::count(text, '\n')) >= rows;
}

} // namespace

std::size_t outputWidth() {
    static const std::size_t columns = terminalSize().columns;
    return columns > 0 ? columns : std::string::npos;
}

std::string styled(const std::string& safeText, Style style) {
    static const bool useColour = isTerminal(Stream::Output) && environmentValue("NO_COLOR").empty();
    constexpr std::array codes{"", "1", "2", "32", "31"};
    if (!useColour || style == Style::Plain || safeText.empty())
        return safeText;
    return fmt::format("\033[{}m{}\033[0m", codes.at(static_cast<std::size_t>(style)), safeText);
}

void print(std::string_view text) {
    progressBar().erase();
    if (held().pager.empty())
        std::fwrite(text.data(), 1, text.size(), stdout);
    else
        held().text += text;
}

void printLine(std::string_view text, Style style) {
    print(styled(printable(text), style) + '\n');
}

void printText(std::string_view text, Style style, std::size_t hanging) {
    const std::string safe = printable(text);
    const std::size_t indent = std::min(safe.find_first_not_of(' '), safe.size());
    std::string line = safe.substr(0, indent);
    std::size_t used = indent;
    bool hasWords = false;
    for (std::size_t start = indent; start < safe.size();) {
        // A word goes with the spaces before it, and is never broken, so that a path can be copied.
        const std::size_t first = std::min(safe.find_first_not_of(' ', start), safe.size());
        const std::size_t end = std::min(safe.find(' ', first), safe.size());
        if (hasWords && used + terminalWidth(std::string_view(safe).substr(start, end - start)) > outputWidth()) {
            print(styled(line, style) + '\n');
            used = indent + hanging;
            line.assign(used, ' ');
            start = first;
        }
        const std::string_view word = std::string_view(safe).substr(start, end - start);
        line += word;
        used += terminalWidth(word);
        hasWords = true;
        start = end;
    }
    print(styled(line, style) + '\n');
}

void complain(std::string_view message) {
    progressBar().erase();
    std::fflush(stdout);
    const std::string line = "cairn: " + printable(maskUrlPasswords(message)) + '\n';
    if (held().text.empty())
        std::fputs(line.c_str(), stderr);
    else
        held().complaints += line;
}

void showProgress(Progress progress) {
    progressBar().draw(progress);
}

void allowPaging(std::stop_token stop) {
    if (isTerminal(Stream::Output))
        held() = {pagerCommand(), std::move(stop)};
}

void releaseOutput() {
    progressBar().erase();
    const HeldOutput output = std::exchange(held(), {});
    if (output.text.empty())
        return;
    const bool isPaged = overflowsScreen(output.text) && !output.stop.stop_requested() &&
                         showInPager(output.pager, output.text, output.stop);
    if (!isPaged)
        print(output.text);
    std::fflush(stdout);
    std::fputs(output.complaints.c_str(), stderr);
}

void finishOutput() {
    releaseOutput();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
        throw Error(ErrorCode::Io, "the output could not be written; is the disk full?");
}

} // namespace cairn::cli
