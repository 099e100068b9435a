#include "core/hosts/routing_engine.h"
#include "core/storage/local/stop_signals.h"
#include "core/storage/local/tuning.h"
#include "views/dialogs/ssh_question.h"
#include "views/shell/main_window.h"

#include <QApplication>
#include <QPointer>
#include <QScreen>

#include <cstdio>
#include <span>

namespace {

bool hasDisplay() {
    return !qEnvironmentVariableIsEmpty("DISPLAY") || !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") ||
           !qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM");
}

/// Closing saves the window's state. A change that is under way is then stopped and put back, as its lane ends.
void closeAndExit() {
    QApplication::closeAllWindows();
    QApplication::exit(cairn::stoppedExitCode);
}

} // namespace

int main(int count, char** arguments) {
    // ssh runs this program to ask for a password, with its question as the one argument.
    if (count == 2 && !qEnvironmentVariableIsEmpty(cairn::askingVariable)) {
        int qtCount = 1;
        const QApplication application(qtCount, arguments);
        const std::optional<QString> answer = cairn::askForSsh(QString::fromLocal8Bit(arguments[1]));
        return answer && std::puts(qPrintable(*answer)) >= 0 ? 0 : 1;
    }

    // Paths are taken as bytes, since Qt would mangle a name that is not UTF-8.
    std::vector<std::string> paths;
    bool takesOptions = true;
    for (const std::string_view argument : std::span(arguments + 1, arguments + count)) {
        if (!takesOptions || !argument.starts_with("--")) {
            paths.emplace_back(argument);
        } else if (argument == "--") {
            takesOptions = false;
        } else {
            std::puts(argument == "--version" ? "cairn-gui " CAIRN_VERSION : "Usage: cairn-gui [PATH...]");
            return argument == "--version" || argument == "--help" ? 0 : 2;
        }
    }
    if (!hasDisplay()) {
        std::fputs("cairn-gui: there is no display (DISPLAY and WAYLAND_DISPLAY are unset); `cairn ls PATH` works "
                   "without one\n",
                   stderr);
        return 2;
    }

    cairn::keepFreedMemory();
    const std::stop_token stop = cairn::stopOnSignals();
    int qtCount = 1;
    const QApplication application(qtCount, arguments);
    QApplication::setApplicationName("Cairn");
    QApplication::setDesktopFileName(CAIRN_ID);
    QApplication::setApplicationVersion(CAIRN_VERSION);
    QPointer<cairn::MainWindow> shown;
    const auto onNews = [&shown](const std::string& news) {
        QMetaObject::invokeMethod(qApp, [&shown, news] {
            if (shown)
                shown->report(QString::fromStdString(news));
        });
    };
    const auto engine = cairn::makeRoutingEngine({onNews, cairn::installedPath("bin/cairn-gui")});
    cairn::MainWindow window(*engine, cairn::Settings::defaultFile());
    shown = &window;
    if (paths.empty())
        window.reopen();
    else
        window.open(std::move(paths));
    window.resize(window.size().boundedTo(window.screen()->availableSize()));
    window.show();
    const std::stop_callback onSignal(stop,
                                      [&] { QMetaObject::invokeMethod(&window, closeAndExit, Qt::QueuedConnection); });
    return QApplication::exec();
}
