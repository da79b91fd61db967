export const stumperVersion = '0.1.0'
