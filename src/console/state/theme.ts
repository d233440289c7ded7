const ITEM = 'assent.theme';

export const THEMES = ['system', 'light', 'dark'];

export const currentTheme = (): string => localStorage.getItem(ITEM) ?? 'system';

export function applyTheme(): void {
  const theme = currentTheme();
  const isDark = theme === 'system' ? matchMedia('(prefers-color-scheme: dark)').matches : theme === 'dark';
  document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
}

export function chooseTheme(theme: string): void {
  localStorage.setItem(ITEM, theme);
  applyTheme();
}
