/* The values that offby.lesson.content computed when the page was rendered. */
"use strict";

const lessonData = JSON.parse(document.getElementById("lesson-data").textContent);
const { laptops } = lessonData;
const laptopById = Object.fromEntries(laptops.map((row) => [row.id, row]));
const trainingRows = laptops.filter((row) => !row.isTest);
const testRows = laptops.filter((row) => row.isTest);
