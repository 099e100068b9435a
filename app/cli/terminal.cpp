#include "app/cli/terminal.h"

#include "core/base/display.h"
#include "core/base/error.h"
#include "core/base/secrets.h"
#include "core/base/unicode.h"
#include "core/storage/local/process.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <mutex>

namespace cairn::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// So that one long cell cannot pad every other row.
constexpr std::size_t widestColumn = 100;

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

std::string styled(const std::string& text, Style style) {
    static const bool useColour = isTerminal(Stream::Output) && environmentValue("NO_COLOR").empty();
    constexpr std::array codes{"", "1", "2", "32", "31"};
    if (!useColour || style == Style::Plain || text.empty())
        return text;
    return fmt::format("\033[{}m{}\033[0m", codes.at(static_cast<std::size_t>(style)), text);
}

} // namespace

void print(std::string_view text) {
    progressBar().erase();
    std::fwrite(text.data(), 1, text.size(), stdout);
}

void printLine(std::string_view text, Style style) {
    print(styled(printable(text), style) + '\n');
}

void complain(std::string_view message) {
    progressBar().erase();
    std::fflush(stdout);
    std::fputs(("cairn: " + printable(maskUrlPasswords(message)) + '\n').c_str(), stderr);
}

void showProgress(Progress progress) {
    progressBar().draw(progress);
}

void finishOutput() {
    progressBar().erase();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
        throw Error(ErrorCode::Io, "the output could not be written; is the disk full?");
}

Cell::Cell(std::string_view anyText, Style cellStyle) : text(printable(anyText)), style(cellStyle) {}

void Table::addColumn(std::string_view title, Align align) {
    titles_.emplace_back(title, Style::Faint);
    aligns_.push_back(align);
}

void Table::print(std::string_view indent) const {
    std::vector<std::size_t> widths(titles_.size());
    for (const auto& row : rows_) {
        for (std::size_t i = 0; i < row.size(); ++i) {
            if (!row[i].text.empty())
                widths[i] = std::max(
                    {widths[i], std::min(terminalWidth(row[i].text), widestColumn), terminalWidth(titles_[i].text)});
        }
    }
    const auto printRow = [&](const std::vector<Cell>& row) {
        std::string line(indent);
        for (std::size_t i = 0; i < row.size(); ++i) {
            if (widths[i] == 0)
                continue;
            const std::string padding(widths[i] - std::min(widths[i], terminalWidth(row[i].text)), ' ');
            const std::string text = styled(row[i].text, row[i].style);
            line.append(aligns_[i] == Align::Right ? padding + text : text + padding).append("  ");
        }
        line.erase(line.find_last_not_of(' ') + 1);
        if (!line.empty())
            cli::print(line + '\n');
    };
    printRow(titles_);
    std::ranges::for_each(rows_, printRow);
}

} // namespace cairn::cli
