/// Assertions about text and errors, which QtTest lacks.
#pragma once

#include "core/base/text.h"
#include "tests/support/files.h"

#include <QTest>

#define COMPARE_TEXT(actual, expected)                                                                                 \
    QCOMPARE(QByteArray::fromStdString(std::string(actual)), QByteArray::fromStdString(std::string(expected)))

#define VERIFY_CONTAINS(text, part)                                                                                    \
    do {                                                                                                               \
        const std::string whole = std::string(text);                                                                   \
        QVERIFY2(cairn::contains(whole, part), ("got: " + whole).c_str());                                             \
    } while (false)

/// The expression throws an `Error` with this code, whose message holds `part`.
#define VERIFY_REFUSED(expression, errorCode, part)                                                                    \
    do {                                                                                                               \
        const auto refusal = cairn::test::errorOf([&] { expression; }).value_or(cairn::Error(errorCode, "no error"));  \
        VERIFY_CONTAINS(refusal.what(), part);                                                                         \
        QCOMPARE(refusal.code(), errorCode);                                                                           \
    } while (false)

/// The expression throws an `Error` with this code and remedy.
#define VERIFY_ADVISED(expression, errorCode, expectedRemedy)                                                          \
    do {                                                                                                               \
        const auto refusal = cairn::test::errorOf([&] { expression; }).value_or(cairn::Error(errorCode, "no error"));  \
        QCOMPARE(refusal.advice().remedy, expectedRemedy);                                                             \
        QCOMPARE(refusal.code(), errorCode);                                                                           \
    } while (false)
